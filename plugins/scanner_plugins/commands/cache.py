"""`scanner cache` and `scanner cache clear`."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import click
from filelock import FileLock, Timeout

import scanner

KINDS = {
    "models": "trained models, and the progress of unfinished ones",
    "signals": "what shadow models answered",
    "answers": "endpoints' answers, from unfinished scans",
}
OWN_FILE = re.compile(r"(\.[0-9a-f]{32}\.)?(?P<key>[0-9a-f]{64})\.(lock|npz|partial\.npz|sqlite|sqlite-journal)")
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
        entries = [files for files in _entries(root / kind).values() if files]
        size = sum(map(_size, entries))
        click.echo(f"  {kind:<8}{_count(len(entries)):>15}{_readable(size):>11}   {meaning}")


@cache.command()
def clear() -> None:
    """Delete every entry that no running scan is using."""
    root, deleted, freed, in_use = scanner.cache_folder(""), 0, 0, 0
    for folder in (root / kind for kind in KINDS):
        for key, files in _entries(folder).items():
            try:
                freed += _delete(files, folder / f"{key}.lock")
                deleted += bool(files)
            except Timeout:
                in_use += bool(files)
            except OSError as error:
                raise scanner.InputError(f"{folder} cannot be cleared: {error.strerror}.") from None
    click.echo(f"Deleted {_count(deleted)}, {_readable(freed)}, from {root.absolute()}")
    if in_use:
        click.echo(f"Left {_count(in_use)} that a running scan is using.")


def _entries(folder: Path) -> dict[str, list[Path]]:
    """Each key's files, other than its lock."""
    entries: dict[str, list[Path]] = defaultdict(list)
    for path in folder.glob("*"):
        if (match := OWN_FILE.fullmatch(path.name)) and path.is_file(follow_symlinks=False):
            entries[match["key"]] += [path] if path.suffix != ".lock" else []
    return entries


def _delete(files: list[Path], lock: Path) -> int:
    with FileLock(lock, mode=0o600, blocking=False):
        size = _size(files)
        for path in files:
            path.unlink(missing_ok=True)
        with suppress(OSError):  # Windows cannot delete an open file. Elsewhere, filelock allows for it.
            lock.unlink()
    return size


def _size(files: Iterable[Path]) -> int:
    size = 0
    for path in files:
        with suppress(FileNotFoundError):  # A running scan has renamed or removed it.
            size += path.stat().st_size
    return size


def _count(entries: int) -> str:
    return f"{entries:,} {'entry' if entries == 1 else 'entries'}"


def _readable(size: int) -> str:
    unit, scale = ("GB", 1e9) if size >= 1e9 else ("MB", 1e6) if size >= 1e6 else ("kB", 1e3)
    return f"{size / scale:,.1f} {unit}"
