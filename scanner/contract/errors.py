"""What can go wrong, and the exit code that each outcome gets."""

import difflib
import enum
import errno
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

CANNOT_WRITE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)
NO_MEMORY = re.compile("can't allocate memory|out of memory|bad_alloc|can't start new thread")
"""In a RuntimeError, as from torch."""


class ExitCode(enum.IntEnum):
    PASSED = 0
    FAILED = 1
    BAD_INPUT = 2
    UNDECIDED = 3
    CRASHED = 4


class InputError(Exception):
    """The user's input is at fault. Each problem names its place, its cause and the way out."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(self.problems)


class PluginError(Exception):
    """A plugin broke its contract."""


class OutputError(Exception):
    """The results were written to their folder, and could not be printed."""


class NotApplicableError(Exception):
    """Raised by a check that has no meaning for these records. It is listed, and does not affect the verdict."""


class Problems:
    """Collects input errors, so that the user reads them all at once."""

    def __init__(self) -> None:
        self.found: list[str] = []

    @contextmanager
    def at(self, place: str = "") -> Iterator[None]:
        """Leave the block at its first `InputError`, and note that error under `place`."""
        try:
            yield
        except InputError as error:
            if shortage(error):
                raise
            self.found += [f"{place}: {problem}" if place else problem for problem in error.problems]

    def raise_any(self, place: str = "") -> None:
        if self.found:
            raise InputError(*(f"{place}: {problem}" if place else problem for problem in dict.fromkeys(self.found)))


def shortage(error: BaseException) -> str | None:
    """If the disk or the memory ran out, the cause and the way out. Neither the input nor a plugin is then at fault."""
    if isinstance(error, OSError) and error.errno in CANNOT_WRITE:
        cause = "the disk is full" if error.errno == errno.ENOSPC else error.strerror
        return f"{error.filename or 'a file'} cannot be written: {cause}. Make room, or move --out or SCANNER_CACHE."
    if isinstance(error, MemoryError) or (isinstance(error, RuntimeError) and NO_MEMORY.search(str(error))):
        return "the memory ran out. Use fewer records or workers, a smaller model, or a larger machine."
    # A loader that catches everything turns a lack of memory into "the file is damaged".
    earlier = error.__context__ if isinstance(error.__context__, MemoryError) else error.__cause__
    return shortage(earlier) if earlier else None


def refuse_newer(subject: object, version: int, newest: int) -> None:
    """For anything stored with a format's version."""
    if version > newest:
        raise InputError(f"{subject} has format {version}, from a newer scanner. Upgrade to read it.")


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the known word nearest to `word`, or else lists the known ones."""
    by_folded = {name.casefold(): name for name in sorted(known)}
    if nearest := difflib.get_close_matches(word.casefold(), by_folded, n=1):
        return f'Did you mean "{by_folded[nearest[0]]}"?'
    return f"Known: {abridge(by_folded.values()) or 'none'}."


def abridge(words: Iterable[str], most: int = 20) -> str:
    listed = list(words)
    return ", ".join(listed[:most]) + (f" and {len(listed) - most:,} more" if len(listed) > most else "")


def describe_error(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
