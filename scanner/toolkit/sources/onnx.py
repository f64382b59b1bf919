"""An ONNX file as a source. No custom operator is registered, so no code in it can run."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

import scanner
from scanner import Array, InputError

from . import Source

BATCH = 1024
FLOATS = {"tensor(float)": "float32", "tensor(double)": "float64", "tensor(float16)": "float16"}
DTYPES = FLOATS | {"tensor(string)": "object"} | {f"tensor({name})": name for name in ("int32", "int64", "bool")}


def from_onnx(path: Path, *, scores: bool) -> Source:
    """A model with several inputs takes one column of a table in each. With `scores`, labels come last as outputs."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # Errors still raise.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # Idle, it would take torch's cores.
    try:
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # Its own exceptions share no base class.
        raise InputError(f"{path} cannot be read as an ONNX model: {error}") from None
    declared, outputs = session.get_inputs(), session.get_outputs()
    by_column = len(declared) > 1
    if not declared or not all(_fits(one, by_column=by_column, scores=scores) for one in declared):
        takes = ", ".join(f"{one.name}: {one.type}" for one in declared)
        raise InputError(f"{path} must take one batch of floating-point numbers, and takes {takes}.")
    output = next((one for one in outputs if scores and ("float" in one.type or "double" in one.type)), outputs[0]).name
    fixed, *shape = (length if isinstance(length, int) and length > 0 else None for length in declared[0].shape)

    def run(batch: list[Array]) -> Array:
        (answer,) = session.run([output], {one.name: part for one, part in zip(declared, batch, strict=True)})
        if isinstance(answer, list):  # scikit-learn's converter gives a map of classes for each record.
            return np.array([[row[name] for name in classes] for row in answer])
        return np.asarray(answer)

    def call(inputs: Any) -> Array:
        size = fixed or min(BATCH, len(inputs))
        columns = [inputs[one.name].to_numpy().reshape(-1, *[1] * len(one.shape[1:])) for one in declared if by_column]
        batches = []
        for one, array in zip(declared, columns or [inputs], strict=True):
            typed = (array.astype(str) if one.type == "tensor(string)" else array).astype(DTYPES[one.type])
            padded = np.resize(typed, (len(inputs) + -len(inputs) % size, *array.shape[1:]))
            batches.append(padded.reshape(-1, size, *array.shape[1:]))
        return np.concatenate([run(list(batch)) for batch in zip(*batches, strict=True)])[: len(inputs)]

    graph = onnx.load(path, format="protobuf", load_external_data=False).graph
    classes = _classes(graph)
    return Source(
        call,
        _hashes(path, graph),
        None if by_column else tuple(shape),
        classes=classes,
        columns=tuple(one.name for one in declared if by_column),
        takes_text=by_column,
        operators=frozenset(node.op_type for node in graph.node),
    )


def _fits(declared: Any, *, by_column: bool, scores: bool) -> bool:
    if by_column:
        return scores and declared.type in DTYPES and list(declared.shape[1:]) in ([], [1])
    return bool(declared.shape) and declared.type in (DTYPES if scores else FLOATS)


def _classes(graph: onnx.GraphProto) -> tuple[Any, ...]:
    """The operators of ai.onnx.ml name their classes, in the order of their scores. The last one has the final say."""
    named = [one for node in graph.node for one in node.attribute if one.name.startswith("classlabels_")]
    return tuple(named[-1].ints or [name.decode() for name in named[-1].strings]) if named else ()


def _hashes(path: Path, graph: onnx.GraphProto) -> dict[str, str]:
    """The weights may lie in other files. The runtime has refused any that are outside the model's folder."""
    beside = {entry.value for tensor in graph.initializer for entry in tensor.external_data if entry.key == "location"}
    hashes = {f"sha256 of {name}": scanner.file_digest(path.parent / name) for name in sorted(beside)}
    return {"file": path.name, "sha256": scanner.file_digest(path), **hashes}
