"""`scanner` and `python -m scanner`. It imports nothing beforehand, as Ctrl-C may come during the imports."""

import gc
import sys


def main() -> None:
    try:
        _run()
    except SystemExit as ending:
        _exit_with(int(ending.code or 0))
        gc.freeze()  # Python would otherwise spend seconds looking for garbage among torch's objects as it ends.
        raise


def _run() -> None:
    try:
        _exit_with(4)  # OpenBLAS calls exit(1) when it gets no memory, and no Python code runs after that.
        from . import cli

        cli.main()
    except KeyboardInterrupt:
        print("Error: interrupted.", file=sys.stderr)
        sys.exit(130)
    except Exception as error:  # Python would exit 1, which here means that the target leaks.
        print(f"Error: the scanner cannot start. {type(error).__name__}: {error}", file=sys.stderr)
        sys.exit(4)


def _exit_with(code: int) -> None:
    """Sets the code with which the C library's `exit` ends this process. The latest call wins."""
    if sys.platform == "linux":
        import ctypes

        libc = ctypes.CDLL(None)
        libc["__cxa_atexit"](libc["_exit"], ctypes.c_void_p(code), None)


if __name__ == "__main__":
    main()
