"""Opening weight files that may be hostile."""

import pickle
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.torch
import torch

from scanner import InputError

# A learning rate from a numpy schedule ends up in the optimiser's state. These types only rebuild a number.
_SCALAR = np.float64(0).__reduce__()[0]
_NUMPY_NUMBERS: list[Any] = [
    (_SCALAR, "numpy.core.multiarray.scalar"),
    (_SCALAR, "numpy._core.multiarray.scalar"),
    np.dtype,
    *(type(np.dtype(name)) for name in ("float16", "float32", "float64", "int32", "int64", "bool")),
]


def is_safetensors(path: Path) -> bool:
    """The format starts with 8 bytes of length, then JSON."""
    with path.open("rb") as file:
        return file.read(9)[8:] == b"{"


def load_checkpoint(path: Path, *, trust_code: bool) -> Any:
    """What a safetensors or `torch.save` file holds, on the CPU. No code in it runs without `trust_code`."""
    try:
        if is_safetensors(path):
            return safetensors.torch.load(path.read_bytes())
        with torch.serialization.safe_globals(_NUMPY_NUMBERS):
            return torch.load(path, map_location="cpu", weights_only=not trust_code)
    except Exception as error:  # Unpickling damaged bytes raises all kinds.
        if isinstance(error, pickle.UnpicklingError) and (needed := re.search(r"GLOBAL (\S+)", str(error))):
            raise InputError(
                f"{path} holds a Python object ({needed[1]}), and opening it would run code. "
                "If you trust whoever made it, pass --trust-code."
            ) from None
        cause = "it is damaged, or of another format" if isinstance(error, pickle.UnpicklingError) else error
        raise InputError(
            f"{path} cannot be read as a PyTorch or safetensors file: {str(cause) or 'it is empty'}."
        ) from None


def tensors_of(checkpoint: Any) -> dict[str, torch.Tensor]:
    """The state dict in a checkpoint, without the prefixes that `DataParallel` and `torch.compile` add."""
    if not isinstance(checkpoint, Mapping):
        return {}
    for key in ("state_dict", "model_state_dict", "model"):
        if isinstance(checkpoint.get(key), Mapping):
            return tensors_of(checkpoint[key])
    return {
        re.sub(r"^((module|_orig_mod)\.)+", "", str(name)): value.detach()
        for name, value in checkpoint.items()
        if isinstance(value, torch.Tensor)
    }
