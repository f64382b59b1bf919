"""`scanner cache` and `scanner cache clear`."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sized
from contextlib import suppress
from pathlib import Path

import click
from filelock import FileLock, Timeout

import scanner

KINDS = {
    "models": "trained models, and the progress of unfinished ones",
    "signals": "what shadow models answered",
    "answers": "endpoints' answers, from unfinished scans",
    "images": "the fingerprints of large sets of image files",
}
OWN_FILE = re.compile(
    r"(\.[0-9a-f]{32}\.)?(?P<key>[0-9a-f]{64}(-[0-9a-f]{32})?)\.(lock|npz|partial\.npz|sqlite|sqlite-journal)"
)
"""`SCANNER_CACHE` may name a folder that has other uses, so nothing else is counted or deleted."""


@click.group(invoke_without_command=True)
@click.pass_context
def cache(context: click.Context) -> None:
    """Show where the cache is and what it holds, or clear it."""
    if context.invoked_subcommand:
        return
    root = scanner.cache_folder("")
    click.echo(f"Cache: {root.absolute()}")
    for kind, meaning in KINDS.items():
        entries = _entries(root / kind)
        click.echo(f"  {kind:<8}{_count(entries):>15}{_readable(sum(map(_size, entries))):>11}   {meaning}")


@cache.command()
def clear() -> None:
    """Delete all that no running scan is writing."""
    root, deleted, left, freed = scanner.cache_folder(""), [], [], 0
    try:
        for kinds in (("models", "signals"), ("answers",), ("images",)):  # The first of each has any locks.
            # Listed first. Whoever was writing one of these files then still holds a lock, or has finished.
            entries = [files for kind in kinds for files in _entries(root / kind)]
            if not _remove_locks(root / kinds[0]):
                left += entries
                continue
            deleted += entries
            freed += sum(map(_size, entries))
            for path in itertools.chain(*entries):
                path.unlink(missing_ok=True)
    except OSError as error:
        raise scanner.InputError(f"{error.filename} cannot be deleted: {error.strerror}.") from None
    click.echo(f"Deleted {_count(deleted)}, {_readable(freed)}, from {root.absolute()}")
    if left:
        click.echo(f"Left {_count(left)}, as a scan is running. Clear the cache again when it has finished.")


def _own_files(folder: Path) -> Iterator[tuple[str, Path]]:
    for path in folder.glob("*"):
        if (match := OWN_FILE.fullmatch(path.name)) and path.is_file(follow_symlinks=False):
            yield match["key"], path


def _entries(folder: Path) -> list[list[Path]]:
    entries = defaultdict(list)
    for key, path in _own_files(folder):
        if path.suffix != ".lock":
            entries[key].append(path)
    return list(entries.values())


def _remove_locks(folder: Path) -> bool:
    """Whether no scan holds one."""
    for path in [path for _, path in _own_files(folder) if path.suffix == ".lock"]:
        try:
            with FileLock(path, mode=0o600, blocking=False), suppress(PermissionError):  # Windows keeps an open file.
                path.unlink()
        except Timeout:
            return False
    return True


def _size(files: Iterable[Path]) -> int:
    size = 0
    for path in files:
        with suppress(FileNotFoundError):  # A running scan has renamed or removed it.
            size += path.stat().st_size
    return size


def _count(entries: Sized) -> str:
    return f"{len(entries):,} {'entry' if len(entries) == 1 else 'entries'}"


def _readable(size: int) -> str:
    unit, scale = ("GB", 1e9) if size >= 1e9 else ("MB", 1e6) if size >= 1e6 else ("kB", 1e3)
    return f"{size / scale:,.1f} {unit}"
