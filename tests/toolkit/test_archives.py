"""Small files that would expand past the limit, which is lowered here. benchmarks/sizes.py tries the real one."""

import gzip
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow.parquet
import pytest

from scanner import InputError
from scanner.inputs.reading import read_sources
from scanner.inputs.recipe import Recipe
from scanner.toolkit import archives
from scanner.toolkit.sources.skops_files import load_skops

LIMIT = 2**20


@pytest.fixture(autouse=True)
def low_limit(monkeypatch):
    monkeypatch.setattr(archives, "ALWAYS_ALLOWED", LIMIT)


def read(source):
    return read_sources(Recipe(data={"members": source}), Path(), {})["data.members"]


def zipped(name):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("part", bytes(2 * LIMIT))


BOMBS = {
    "zeros.npz": lambda name: np.savez_compressed(name, values=np.zeros(LIMIT)),
    "sheet.xlsx": zipped,
    "rows.csv.gz": lambda name: Path(name).write_bytes(gzip.compress(b"a\n" + b"1\n" * LIMIT)),
    "zeros.parquet": lambda name: pd.DataFrame({"a": np.zeros(LIMIT)}).to_parquet(name),
    "words.parquet": lambda name: pyarrow.parquet.write_table(pyarrow.table({"a": ["long" * 500] * 1000}), name),
}


@pytest.mark.parametrize("name", BOMBS)
def test_data_that_would_expand_past_the_limit_are_refused(name):
    BOMBS[name](name)
    with pytest.raises(InputError, match="would expand past its limit of 1 MB"):
        read(name)


def test_so_is_a_model():
    zipped("model.skops")
    with pytest.raises(InputError, match="would expand past"):
        load_skops(Path("model.skops"), trust_code=True)


def test_a_large_file_that_compresses_as_data_do_is_read():
    values = np.random.default_rng(0).integers(0, 4, (LIMIT // 8, 2)).astype(float)
    np.savez_compressed("values.npz", values=values)
    assert np.array_equal(read("values.npz").inputs, values)


def test_a_stray_cell_in_a_sheets_far_corner_is_named():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD20000"] = "a", 1
    book.save("stray.xlsx")
    with pytest.raises(InputError, match="20,000 rows and 16,384 columns"):
        read("stray.xlsx")
