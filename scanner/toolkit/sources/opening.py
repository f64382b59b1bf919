"""From a target's options to its source."""

import importlib.util
import pkgutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch

import scanner
from scanner import InputError, TargetContext

from ..checkpoints import load_checkpoint
from ..hardware import Hardware
from . import Source, SourceOptions
from .modules import from_exported, from_module


def open_source(options: SourceOptions, context: TargetContext) -> Source:
    if len(options.sources) != 1:
        raise InputError(f"give one of path, url and python, not {' and '.join(options.sources) or 'none'}.")
    if options.url:
        _require("http", "httpx")
        from .http import from_url

        return from_url(options.url, options.http, context.records.digest)
    device, path = Hardware.find(options.device).device, options.path
    if options.python:
        _require_trust(context, f'python = "{options.python}" runs that code')
        return _from_object(_imported(options.python, context.folder), {"object": options.python}, device)
    if path is None:
        return _from_object(options.model, {"object": type(options.model).__name__}, device)
    if path.suffix.lower() == ".onnx":
        _require("onnx", "onnx", "onnxruntime")
        from .onnx import from_onnx

        return from_onnx(path)
    facts = {"file": path.name, "sha256": scanner.file_digest(path)}
    if path.suffix.lower() == ".pt2":
        _require_trust(context, f"opening {path} can run code, as any .pt2 file can")
        return from_exported(path, facts, device)
    loaded = load_checkpoint(path, trust_code=context.trust_code)
    if not isinstance(loaded, torch.nn.Module):
        raise InputError(f"{path} holds weights and no model. Export the model to ONNX or .pt2, or use target.python.")
    return from_module(loaded, facts, device)


def _from_object(model: Any, facts: dict[str, str], device: torch.device) -> Source:
    if isinstance(model, torch.nn.Module):
        return from_module(model, facts, device)
    function = getattr(model, "predict", model)
    if not callable(function):
        raise InputError(f"an object of type {type(model).__name__} can neither be called nor predict.")
    width = getattr(model, "n_features_in_", None)
    return Source(lambda inputs: np.asarray(function(inputs.copy())), facts, (width,) if width else None)


def _imported(name: str, folder: Path) -> Any:
    sys.path.insert(0, beside := str(folder.absolute()))
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:  # The user's module may raise anything.
        raise InputError(f'python: "{name}" cannot be imported. {type(error).__name__}: {error}') from None
    finally:
        sys.path.remove(beside)


def _require_trust(context: TargetContext, why: str) -> None:
    if not context.trust_code:
        raise InputError(f"{why}. If you trust whoever made it, pass --trust-code.")


def _require(extra: str, *packages: str) -> None:
    if missing := [name for name in packages if importlib.util.find_spec(name) is None]:
        raise InputError(f"this needs the scanner's extra `{extra}`. Run: pip install {' '.join(missing)}")
