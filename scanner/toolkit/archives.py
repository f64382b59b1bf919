"""A limit on what a compressed file may expand to, checked before any of it is kept in memory."""

import gzip
import zipfile
from pathlib import Path

from scanner import InputError

ALWAYS_ALLOWED = 2**30
LARGEST_RATIO = 100
"""Beyond that many bytes, a file may expand to this many times its own size."""


def check_zip(path: Path) -> None:
    """For .npz, .xlsx and .skops. `zipfile` returns no more of an entry than the entry declares."""
    with zipfile.ZipFile(path) as archive:
        _check(path, sum(entry.file_size for entry in archive.infolist()))


def check_gzip(path: Path) -> None:
    """The format records its size only modulo 4 GB, so it has to be counted."""
    size = 0
    with gzip.open(path) as file:
        while chunk := file.read(2**20):
            _check(path, size := size + len(chunk))


def check_parquet(path: Path) -> None:
    """A million equal values take a few bytes there, and a text is stored once for all of its rows."""
    import pyarrow.compute
    import pyarrow.parquet

    metadata = pyarrow.parquet.read_metadata(path)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
    _check(path, size := sum(max(chunk.total_uncompressed_size, 8 * chunk.num_values) for chunk in chunks))
    coded = {one.path_in_schema for one in chunks if one.physical_type == "BYTE_ARRAY" and one.has_dictionary_page}
    with pyarrow.parquet.ParquetFile(path, metadata=metadata, read_dictionary=coded) as file:
        names = [field.name for field in file.schema_arrow if pyarrow.types.is_dictionary(field.type)]
        for column in (column for name in coded.intersection(names) for column in file.read([name]).columns):
            for part in column.chunks:
                lengths = pyarrow.compute.binary_length(part.dictionary).take(part.indices)
                _check(path, size := size + (pyarrow.compute.sum(lengths).as_py() or 0))


def _check(path: Path, size: int) -> None:
    own = path.stat().st_size
    if size > (limit := max(ALWAYS_ALLOWED, LARGEST_RATIO * own)):
        raise InputError(
            f"{path.name} takes {own:,} bytes, and would expand past its limit of {limit / 2**20:,.0f} MB. "
            "If you trust it, save it without compression, or load it in Python and pass the object."
        )
