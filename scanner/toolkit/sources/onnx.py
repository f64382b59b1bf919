"""An ONNX file as a source. No custom operator is registered, so no code in it can run."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime

import scanner
from scanner import Array, InputError

from . import Source

BATCH = 1024
DTYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(float16)": np.float16}


def from_onnx(path: Path) -> Source:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # Errors still raise.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # Idle, it would take torch's cores.
    try:
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # Its own exceptions share no base class.
        raise InputError(f"{path} cannot be read as an ONNX model: {error}") from None
    declared = session.get_inputs()
    if len(declared) != 1 or declared[0].type not in DTYPES or not declared[0].shape:
        takes = ", ".join(f"{one.name}: {one.type}" for one in declared)
        raise InputError(f"{path} must take one batch of floating-point numbers, and takes {takes}.")
    name, dtype, output = declared[0].name, DTYPES[declared[0].type], session.get_outputs()[0].name
    fixed, *shape = (length if isinstance(length, int) and length > 0 else None for length in declared[0].shape)

    def call(inputs: Array) -> Array:
        size = fixed or min(BATCH, len(inputs))
        padded = np.resize(inputs.astype(dtype), (len(inputs) + -len(inputs) % size, *inputs.shape[1:]))
        batches = padded.reshape(-1, size, *inputs.shape[1:])
        return np.concatenate([session.run([output], {name: batch})[0] for batch in batches])[: len(inputs)]

    return Source(call, _hashes(path), tuple(shape))


def _hashes(path: Path) -> dict[str, str]:
    """The weights may lie in other files. The runtime has refused any that are outside the model's folder."""
    tensors = onnx.load(path, format="protobuf", load_external_data=False).graph.initializer
    beside = {entry.value for tensor in tensors for entry in tensor.external_data if entry.key == "location"}
    hashes = {f"sha256 of {name}": scanner.file_digest(path.parent / name) for name in sorted(beside)}
    return {"file": path.name, "sha256": scanner.file_digest(path), **hashes}
