"""The conformance check for readers."""

import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..contract.errors import InputError, describe_error
from ..contract.records import Records
from ..contract.registry import plugins
from ..contract.specs import ReaderSpec
from ..inputs.reading import reader_for
from .rules import ConformanceError, checking, require


def check_reader(name: str, source: Any, options: Mapping[str, Any] | None = None) -> None:
    """Check an installed reader on a small source: a `Path`, a "scheme:name" string or an object."""
    spec, settings = plugins().configured(ReaderSpec, {"kind": name, **(options or {})})
    read = spec.load()
    with checking(f'reader "{name}"'), tempfile.TemporaryDirectory() as folder:
        require(spec.accepts(source), f"it does not accept {source!r:.80}. A file must be given as a Path.")
        first = reader_for(source, spec.modality) or spec
        require(first is spec, f'a scan would give this source to "{first.name}", which accepts it too.')
        (unknown := Path(folder, "file.unknown-format")).touch()
        for foreign in (unknown, "unknown-scheme:name", object()):
            try:
                require(not spec.accepts(foreign), f"it accepts {foreign!r}, which it cannot know how to read.")
            except (AttributeError, TypeError) as error:
                raise ConformanceError(f"`accepts` gets every source, and fails on {foreign!r}.") from error

        records = read(source, settings)
        require(isinstance(records, Records) and len(records), "it must return Records, and at least one.")
        _check_records(records)
        require(records.digest == read(source, settings).digest, "two readings differ, in content or in order.")

        if isinstance(source, Path) and source.is_file():
            content, damaged = source.read_bytes(), Path(folder, source.name)
            for damage, remains in (("an empty file", b""), ("half of the file", content[: len(content) // 2])):
                damaged.write_bytes(remains)
                try:
                    with suppress(InputError):
                        read(damaged, settings)
                except Exception as error:
                    fault = f"on {damage} it must raise InputError, not {describe_error(error)}"
                    raise ConformanceError(fault) from error


def _check_records(records: Records) -> None:
    for name, column in {**records.attributes, "units": records.units, "rows": records.rows}.items():
        require(column is None or len(column) == len(records), f'"{name}" must have one value for each record.')
    if (labels := records.labels) is not None:
        inside = labels.dtype.kind in "iu" and 0 <= labels.min() <= labels.max() < len(records.classes)
        require(inside, "its labels must be indices into its classes.")
    for name, array in (("inputs", records.inputs), ("keys", records.keys), ("responses", records.responses)):
        if array is not None and array.dtype.kind == "f":
            may_have_gaps = name == "inputs" and records.modality == "features"
            require((np.isfinite(array) | (np.isnan(array) & may_have_gaps)).all(), f"its {name} must be finite.")
    if records.modality == "images" and records.inputs.dtype != object:
        fits = records.inputs.dtype == np.uint8 and records.inputs.shape[3:] == (3,)
        require(fits, "images must be uint8 [n, height, width, 3].")
