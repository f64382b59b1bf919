"""Readers: files, folders and objects in memory, to records."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

import scanner

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".data", ".test", ".csv.gz", ".tsv.gz", ".parquet", ".xlsx")


class LabelOptions(scanner.Options):
    """A kind of target sets the first two where it can."""

    label_type: Literal["class", "number"] | None = Field(
        None, description='Whether a label is a "class" or a "number". Default: a number if any has a fraction.'
    )
    modality: Literal["features", "outputs"] | None = Field(
        None, description='"features" keeps inputs that look like images as they are. "outputs" are saved predictions.'
    )
    columns: tuple[str, ...] | None = Field(
        None,
        min_length=1,
        description="The columns of a table to read, in the model's order. Default: all, as in the first group.",
    )


class ArrayOptions(LabelOptions):
    label: str | None = Field(None, description='The array that holds the labels. Default: "labels".')


class TableOptions(LabelOptions):
    label: str | None = Field(
        None, description='The column that holds the labels. Default: "label" or "class", or the only other column.'
    )
    image: str | None = Field(None, description="The column of images or their paths. Default: the only such column.")
    root: scanner.RecipePath | None = Field(
        None, description="What the paths are relative to. Default: the table's folder."
    )
    header: bool | Annotated[tuple[str, ...], Field(min_length=1)] | None = Field(
        None, description="Names for a file that has no header, or whether it has one. Default: as its cells suggest."
    )
    bad_cells: Literal["stop", "empty"] = Field(
        "stop", description='What becomes of text in a column of numbers. "empty" reads it as empty, and counts it.'
    )
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark, where the cells leave it open.")
    window: int | None = Field(None, ge=1, description="Read it as a series, with this many rows to a record.")
    key_length: int | None = Field(
        None, ge=0, description="How many rows of a window are its key; with no window, how many columns of a row."
    )
    time: str | Literal[False] | None = Field(
        None,
        description="A series' column of times, or false to go by the rows' order. Default: the first such column.",
    )
    step: float | None = Field(None, gt=0, description="The usual seconds between rows. Default: the median.")
    offset: int | None = Field(None, ge=0, description="Rows before the first window. Default: each is tried.")
    block: int | None = Field(
        None,
        ge=1,
        description="Rows to a unit, for a file made of blocks of that size. Default: each unbroken stretch.",
    )
    unit: str | None = Field(None, description="The column that tells several series, or people, apart.")

    @model_validator(mode="after")
    def _windows_fit(self) -> Self:
        if self.window is None:
            if self.offset is not None or self.block is not None:
                raise ValueError("offset and block are for a series. Set data.window too.")
        elif self.key_length is None:
            raise ValueError(f"set data.key_length: how many of a window's {self.window} rows the model is given.")
        elif max(self.key_length, self.offset or 0) >= self.window:
            raise ValueError(f"key_length and offset must be less than the window of {self.window}.")
        elif self.block and self.block % self.window:
            raise ValueError(f"a block of {self.block} rows is not a whole number of windows of {self.window}.")
        return self


class SyntheticOptions(scanner.Options):
    sequences: int = Field(2000, ge=2, le=100_000, description="In each of the three parts.")


def _is_file(source: object, *suffixes: str) -> bool:
    return isinstance(source, Path) and source.is_file() and source.name.lower().endswith(suffixes)


def _is_arrays(source: object) -> bool:
    return len(source) == 2 if isinstance(source, tuple) else hasattr(source, "ndim") and not hasattr(source, "iloc")


@scanner.hookimpl
def scanner_readers() -> list[scanner.ReaderSpec]:
    return [
        scanner.ReaderSpec(
            name="arrays",
            summary="A .npz file; or in Python an (X, y) pair, a (keys, values) pair or an array of values.",
            accepts=lambda source: _is_file(source, ".npz") or _is_arrays(source),
            options=ArrayOptions,
            implementation="scanner_plugins.readers.arrays:read",
        ),
        scanner.ReaderSpec(
            name="folders",
            summary="A folder with one folder of images per class.",
            accepts=lambda source: isinstance(source, Path) and source.is_dir(),
            implementation="scanner_plugins.readers.folders:read",
        ),
        scanner.ReaderSpec(
            name="table",
            summary="CSV, TSV, xlsx, Parquet or a data frame: features, images or their paths, or a series.",
            accepts=lambda source: _is_file(source, *TABLE_SUFFIXES) or hasattr(source, "iloc"),
            options=TableOptions,
            implementation="scanner_plugins.readers.table:read",
        ),
        scanner.ReaderSpec(
            name="synthetic",
            summary='The CAP paper\'s "synthetic:separate" and "synthetic:overlap".',
            accepts=lambda source: isinstance(source, str) and source.startswith("synthetic:"),
            options=SyntheticOptions,
            implementation="scanner_plugins.readers.synthetic:read",
        ),
    ]
