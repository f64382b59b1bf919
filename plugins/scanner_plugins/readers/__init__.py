"""Readers: files, folders and objects in memory, to records."""

from pathlib import Path

from pydantic import Field

import scanner

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".xlsx")


class ArrayOptions(scanner.Options):
    label: str | None = Field(None, description='The array that holds the labels. Default: "labels".')


class TableOptions(scanner.Options):
    label: str | None = Field(
        None, description='The column that holds the labels. Default: "label" or "class", or the only other column.'
    )
    image: str | None = Field(None, description="The column of images or their paths. Default: the only such column.")
    root: scanner.RecipePath | None = Field(
        None, description="What the paths are relative to. Default: the table's folder."
    )


class TorchvisionOptions(scanner.Options):
    root: scanner.RecipePath | None = Field(
        None, description="Where the data set is kept. Default: the scanner's cache."
    )
    download: bool = Field(True, description="Whether torchvision may download a data set that is not there.")


def _is_file(source: object, *suffixes: str) -> bool:
    return isinstance(source, Path) and source.is_file() and source.suffix.lower() in suffixes


@scanner.hookimpl
def scanner_readers() -> list[scanner.ReaderSpec]:
    return [
        scanner.ReaderSpec(
            name="arrays",
            summary="A .npz file of images and labels, or an (X, y) pair in Python.",
            accepts=lambda source: _is_file(source, ".npz") or (isinstance(source, tuple) and len(source) == 2),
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
            summary="CSV, TSV, xlsx, Parquet or a data frame, with a column of images or their paths.",
            accepts=lambda source: _is_file(source, *TABLE_SUFFIXES) or hasattr(source, "iloc"),
            options=TableOptions,
            implementation="scanner_plugins.readers.table:read",
        ),
        scanner.ReaderSpec(
            name="torchvision",
            summary='One of torchvision\'s data sets, as in "torchvision:CIFAR10/test".',
            accepts=lambda source: isinstance(source, str) and source.startswith("torchvision:"),
            options=TorchvisionOptions,
            implementation="scanner_plugins.readers.datasets:read",
        ),
    ]
