"""What can go wrong, and the exit code that each outcome gets."""

import difflib
import enum
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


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
            self.found += [f"{place}: {problem}" if place else problem for problem in error.problems]

    def raise_any(self, place: str = "") -> None:
        if self.found:
            raise InputError(*(f"{place}: {problem}" if place else problem for problem in dict.fromkeys(self.found)))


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
