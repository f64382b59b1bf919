import re
from pathlib import Path

import pytest
from filelock import FileLock

import scanner
from scanner.toolkit.sources.journal import Journal


def files():
    return {path for path in Path("cache").rglob("*") if path.is_file()}


@pytest.fixture
def scanned(recipe):
    scanner.scan(recipe, probes=["membership.metric"])
    return sorted(Path("cache/models").glob("*.npz"))


def test_it_shows_the_place_and_each_kinds_entries_and_size(scanned, cli):
    shown = cli("cache").stdout
    assert str(Path("cache").absolute()) in shown
    size = sum(path.stat().st_size for path in scanned)
    assert re.search(rf"models +2 entries +{size / 1000:.1f} kB", shown)
    assert re.search(r"answers +0 entries", shown)


def test_clearing_deletes_all_of_its_own_files_and_no_others(scanned, cli):
    Journal(scanner.digest("an endpoint")).close(keep=True)
    scanned[0].with_name(f".{'0' * 32}.{scanned[0].name}").touch()
    Path("cache/models/mine").mkdir()
    others = {Path("cache", name) for name in ("notes.txt", "models/best.npz", f"models/mine/{scanned[0].name}")}
    for path in others:
        path.touch()
    assert cli("cache", "clear").stdout.startswith("Deleted 3 entries")
    assert files() == others


def test_clearing_leaves_what_a_running_scan_holds(scanned, cli):
    journal = Journal(scanner.digest("an endpoint"))
    with FileLock(scanned[0].with_suffix(".lock")):
        assert "Left 2 entries" in cli("cache", "clear").stdout
    journal.charge(1)
    assert [path.exists() for path in scanned] == [True, False]
    journal.close(keep=False)
