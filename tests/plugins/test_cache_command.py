import re
from pathlib import Path

import pytest
from filelock import FileLock

import scanner
from pages import commands, examples
from scanner.toolkit.sources.journal import Journal


def files():
    return {path for path in Path("cache").rglob("*") if path.is_file()}


@pytest.fixture
def scanned(recipe):
    """The files of a target and two references."""
    scanner.scan(recipe, probes=[{"kind": "membership.rmia", "references": 2}])
    return sorted(Path("cache/models").glob("*.npz"))


def test_the_docs_commands_show_the_cache_and_delete_its_own_files_alone(scanned, cli):
    Journal(scanner.digest("an endpoint")).close(keep=True)
    scanned[0].with_name(f".{'0' * 32}.{scanned[0].name}").touch()
    Path("cache/models/mine").mkdir()
    others = {Path("cache", name) for name in ("notes.txt", "models/best.npz", f"models/mine/{scanned[0].name}")}
    for path in others:
        path.write_text("Not the scanner's." * 100)
    size = sum(path.stat().st_size for path in scanned)
    shown, cleared = (cli(*words[1:]).stdout for words, _ in commands(examples("fleets.md", "sh")[-1]))
    assert str(Path("cache").absolute()) in shown
    assert re.search(rf"models +3 entries +{size / 1000:.1f} kB.*\n +signals +2 entries.*\n +answers +1 entry", shown)
    assert cleared.startswith("Deleted 6 entries")
    assert files() == others


def test_clearing_leaves_what_a_running_scan_may_be_writing(scanned, cli):
    journal = Journal(scanner.digest("an endpoint"))
    with FileLock(scanned[0].with_suffix(".lock")):
        assert "Left 6 entries" in cli("cache", "clear").stdout
    assert "Left 1 entry" in cli("cache", "clear").stdout
    journal.charge(1)
    assert not any(path.exists() for path in scanned)
    journal.close(keep=False)
