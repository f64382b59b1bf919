"""Tables of numbers, as people save them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from scanner import InputError
from scanner.inputs.reading import read_sources
from scanner.inputs.recipe import Recipe
from sensors import COLUMNS, readings, windows

CLEAN = readings(120)
MONTHS = pd.date_range("2010-01-01", periods=120, freq="MS")


def read(source, **data):
    data = {"members": source, "window": 12, "key_length": 6} | data
    return read_sources(Recipe(data={key: value for key, value in data.items() if value is not None}), Path(), {})[
        "data.members"
    ]


def dated(form):
    return CLEAN.assign(time=CLEAN.time.dt.strftime(form))


def with_thousands(frame):
    return frame.assign(load=frame.load.map("{:,}".format))


SAVED = {
    "plain.csv": lambda path: CLEAN.to_csv(path, index=False),
    "index.csv": CLEAN.to_csv,
    "german.csv": lambda path: dated("%d.%m.%Y %H:%M").to_csv(
        path, sep=";", decimal=",", index=False, encoding="cp1252"
    ),
    "american.csv": lambda path: with_thousands(dated("%m/%d/%Y %I:%M %p")).to_csv(path, index=False),
    "day-first.tsv": lambda path: dated("%d/%m/%Y %H:%M:%S").to_csv(path, sep="\t", index=False, encoding="utf-16"),
    "worded.csv": lambda path: dated("%d %b %Y %H:%M").to_csv(path, index=False),
    "zoned.csv": lambda path: dated("%Y-%m-%dT%H:%M:%S+01:00").to_csv(path, index=False),
    "epoch.csv": lambda path: CLEAN.assign(time=1_700_000_000 + 1800 * CLEAN.index).to_csv(path, index=False),
    "two-times.csv": lambda path: (
        dated("%d/%m/%Y").assign(hour=CLEAN.time.dt.strftime("%H:%M")).to_csv(path, index=False)
    ),
    "title.csv": lambda path: Path(path).write_text("Plant 7\n\n" + CLEAN.to_csv(index=False) + ",,,\n"),
    "newest-first.csv": lambda path: CLEAN[::-1].to_csv(path, index=False),
    "copies.csv": lambda path: pd.concat([CLEAN, CLEAN[30:40]]).to_csv(path, index=False),
    "extras.csv": lambda path: CLEAN.assign(spare=None, status="ok", ID=CLEAN.index).to_csv(path, index=False),
    "monthly.csv": lambda path: CLEAN.assign(time=MONTHS.strftime("%d/%m/%Y")).to_csv(path, index=False),
    "units.csv": lambda path: Path(path).write_text(CLEAN.to_csv(index=False).replace("\n", "\n,degC,kW,l/s\n", 1)),
    "nameless.parquet": lambda path: CLEAN[::-1].set_index("time").rename_axis(None).to_parquet(path),
    "sheet.xlsx": lambda path: CLEAN.to_excel(path, index=False),
    "typed.parquet": lambda path: CLEAN.set_index("time").to_parquet(path),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_a_series_gives_the_same_windows(name):
    SAVED[name](name)
    records = read(name)
    np.testing.assert_equal((records.keys, records.inputs), windows(CLEAN))
    assert (list(records.columns), len(set(records.units))) == (COLUMNS, 1)


@given(st.sets(st.integers(0, 119), max_size=6), st.sets(st.integers(0, 119), max_size=6), st.integers(0, 11))
def test_no_window_spans_a_gap_or_an_empty_cell_and_none_that_fits_is_lost(removed, emptied, offset):
    frame = CLEAN.assign(flow=CLEAN.index.where(~CLEAN.index.isin(emptied))).drop(index=removed)
    kept = frame.flow.to_numpy()
    expected = [kept[n] for n in range(offset, len(kept) - 11, 12) if (np.diff(kept[n : n + 12]) == 1).all()]
    try:
        found = read(frame, offset=offset).keys[:, 0, 2].tolist()
    except InputError:
        found = []
    assert found == expected


def test_what_was_left_out_is_counted():
    frame = pd.concat([CLEAN.drop(index=50), CLEAN[:2]]).assign(spare=np.nan)
    frame.loc[90, "load"] = np.nan
    notes = " ".join(read(frame).notes)
    for words in ("are empty: spare", "time and all: 2", "no window spans: 1.", 'spans: 1 (most in "load")'):
        assert words in notes


def test_a_later_table_is_read_by_the_first_ones_columns():
    other = CLEAN[["flow", "time", "load", "temperature"]].rename(columns=str.upper)
    groups = read_sources(
        Recipe(data={"members": CLEAN, "non_members": other, "window": 12, "key_length": 6}), Path(), {}
    )
    assert groups["data.members"].digest == groups["data.non_members"].digest


def test_several_machines_in_one_table_are_told_apart():
    both = pd.concat([CLEAN.assign(machine="a"), readings(120, seed=1).assign(machine="b")]).sort_values("time")
    with pytest.raises(InputError, match=r"data\.unit"):
        read(both)
    records = read(both, unit="machine")
    np.testing.assert_equal(records.inputs[records.units == "a"], windows(CLEAN)[1])


def test_without_a_window_a_row_is_a_record_and_its_first_columns_are_the_key():
    records = read(CLEAN, window=None, key_length=2)
    np.testing.assert_equal(np.hstack([records.keys, records.inputs]), CLEAN[COLUMNS].to_numpy())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a;b\n1.5;2.5\n18. Jan;2.5\n1.5;2.5\n", r'"18. Jan" in row 3.*spreadsheet'),
        ("a;b\n1,234;5\n2,345;6\n", "data.decimal"),
        ("time,a\n2024-01-01,1\n2024-01-02,1\n2024-13-45,1\n", '"2024-13-45" in row 4'),
        ('a,b\n1,ok\n2,"pump 2\n3,ok\n', "line 3 has a quote"),
        ("a,b\n1,2\n", "no window of 12 rows"),
    ],
)
def test_a_table_that_cannot_be_read_for_certain_names_the_cause(text, words):
    Path("bad.csv").write_text(text)
    with pytest.raises(InputError, match=words):
        read("bad.csv")


@pytest.mark.parametrize(("broken", "cell"), [(lambda n: n % 10 == 0, "broken"), (lambda n: n % 10 < 7, "18. Jan")])
def test_a_column_of_numbers_is_not_taken_for_text_where_its_faults_recur_or_are_many(broken, cell):
    Path("t.csv").write_text("a;b\n" + "".join(f"1.5;{cell if broken(n) else 18.5}\n" for n in range(2000)))
    with pytest.raises(InputError, match='column "b" has cells that are not numbers'):
        read("t.csv")


def test_a_spreadsheets_error_cell_counts_as_empty():
    CLEAN.astype({"load": object}).replace({"load": {CLEAN.load[3]: "#DIV/0!"}}).to_excel("t.xlsx", index=False)
    assert len(read("t.xlsx")) == 9
