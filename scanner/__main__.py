"""`scanner` and `python -m scanner`. It imports nothing beforehand, as Ctrl-C may come during the imports."""

import sys


def main() -> None:
    try:
        from . import cli

        cli.main()
    except KeyboardInterrupt:
        print("Error: interrupted.", file=sys.stderr)
        sys.exit(130)
    except Exception as error:  # Python would exit 1, which here means that the target leaks.
        print(f"Error: the scanner cannot start. {type(error).__name__}: {error}", file=sys.stderr)
        sys.exit(4)


if __name__ == "__main__":
    main()
