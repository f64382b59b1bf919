"""A large file takes a quicker way, and must give what a small one does."""

from pathlib import Path

import numpy as np
import pytest

import scanner
from people import people
from scanner.inputs.reading import read_sources
from scanner.inputs.recipe import Recipe
from scanner.toolkit import tables
from scanner.toolkit.tabular import as_frame, from_frame

TEXT = people(400, 0).to_csv(index=False)
LINES = TEXT.splitlines(keepends=True)


def late(line):
    return "".join([*LINES[:300], line, *LINES[300:]])


FILES = {
    "plain": (TEXT, True),
    "a title, CRLF and a BOM": ("\ufeffCensus\n\n" + TEXT.replace("\n", "\r\n"), True),
    "spaces": (TEXT.replace(",", ", "), True),
    "a late empty row": (late("\n"), True),
    "a late quoted line break": (late('30,1.5,"night\nnurse",north,low\n'), False),
    "decimal commas": (TEXT.replace(",", ";").replace(".", ","), True),
    "a late second header": (late(LINES[0]), True),
    "a late word for empty": (late("30,NA,clerk,north,low\n"), True),
    "a quote after a space": (late('30,1.5, "nurse",north,low\n'), False),
    "a long row and a footer": (late("30,1.5,nurse,north,low,\n") + "(401 rows)\n", False),
    "totals": (TEXT + "Total,16000,,,\n", True),
}


def read():
    return read_sources(Recipe(data={"members": "table.csv", "label": "income"}), Path(), {})["data.members"]


@pytest.mark.parametrize(("text", "is_quick"), FILES.values(), ids=FILES)
def test_both_ways_agree(text, is_quick, monkeypatch):
    Path("table.csv").write_bytes(text.encode())
    small = read()
    monkeypatch.setattr(tables, "LARGE", 0)
    large = read()
    assert (large.digest, large.schema, large.notes) == (small.digest, small.schema, small.notes)
    assert large.rows.tolist() == small.rows.tolist()
    assert bool(tables._regular_table(Path("table.csv"), str.isdigit, None)) == is_quick


def test_a_frame_comes_back_with_its_types():
    frame = people(30, 0).astype({"job": "category", "age": "Int64"})
    frame = frame.assign(
        adult=frame.age > 21, region=frame.region.mask(frame.index < 3), seen=np.datetime64("2020-01-01", "s")
    )
    assert as_frame(from_frame(frame)).equals(frame)


def test_small_rows_have_the_fingerprints_that_they_have_alone():
    rows = np.array([[1.0, 0], [0, 0], [2, 3]])[::-1]
    expected = np.array([scanner.fingerprint(row) for row in rows], "S16")
    assert scanner.Records(rows).fingerprints.tolist() == expected.tolist()
