"""From a target's options to its source. Each format's library loads only when it is needed."""

import importlib.util
import pkgutil
import sys
from pathlib import Path
from typing import Any

import joblib

import scanner
from scanner import InputError, TargetContext

from . import PICKLES, Source, SourceOptions
from .maps import Names
from .objects import from_object


def open_source(options: SourceOptions, context: TargetContext, *, scores: bool = False) -> Source:
    """With `scores`, a classifier gives its class scores where it could also give labels."""
    if len(options.sources) != 1:
        raise InputError(f"give one of path, url and python, not {' and '.join(options.sources) or 'none'}.")
    if options.url:
        _require("http", "httpx")
        from .http import from_url

        return from_url(options.url, options.http, context.records.digest, _output_names(options, context.records))
    if options.python:
        model, facts = imported(options.python, "python", context), {"object": options.python}
    elif (path := options.path) is None:
        model, facts = options.model, {"object": type(options.model).__name__}
    elif path.suffix.lower() == ".onnx":
        _require("onnx", "onnx", "onnxruntime")
        from .onnx import from_onnx

        return from_onnx(path, scores=scores)
    else:
        facts = {"file": path.name, "sha256": scanner.file_digest(path)}
        if path.suffix.lower() == ".pt2":
            _require_trust(context, f"opening {path} can run code, as any .pt2 file can")
            from ..hardware import Hardware
            from .modules import from_exported

            return from_exported(path, facts, Hardware.find(options.device).device)
        model = _saved_object(path, context)
    return from_object(model, facts, options.device, scores=scores)


def imported(name: str, key: str, context: TargetContext) -> Any:
    """What "module:attr" names. The module may lie beside the recipe, or in a folder that is written before it."""
    _require_trust(context, f'{key} = "{name}" runs that code')
    where, _, name = name.rpartition("/")
    sys.path.insert(0, beside := str((context.folder / where).absolute()))
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:  # The user's module may raise anything.
        raise InputError(f'{key}: "{name}" cannot be imported. {type(error).__name__}: {error}') from None
    finally:
        sys.path.remove(beside)


def _output_names(options: SourceOptions, records: scanner.Records) -> Names:
    if records.modality == "values":
        return Names(columns=records.columns[-records.inputs.shape[-1] :])
    return Names(classes=tuple(map(str, getattr(options, "classes", None) or records.classes)))


def _saved_object(path: Path, context: TargetContext) -> Any:
    if path.suffix.lower() == ".skops":
        _require("skops", "skops")
        from .skops_files import load_skops

        return load_skops(path, trust_code=context.trust_code)
    if path.suffix.lower() in PICKLES:
        _require_trust(context, f"opening {path} can run code, as any pickle can")
        try:
            return joblib.load(path)
        except Exception as error:  # Unpickling raises all kinds.
            raise InputError(f"{path} cannot be read as a pickle. {type(error).__name__}: {error}") from None
    from ..checkpoints import load_checkpoint

    if not callable(loaded := load_checkpoint(path, trust_code=context.trust_code)):
        raise InputError(f"{path} holds weights and no model. Export the model to ONNX or .pt2, or use target.python.")
    return loaded


def _require_trust(context: TargetContext, why: str) -> None:
    if not context.trust_code:
        raise InputError(f"{why}. If you trust whoever made it, pass --trust-code.")


def _require(extra: str, *packages: str) -> None:
    if missing := [name for name in packages if importlib.util.find_spec(name) is None]:
        raise InputError(f"this needs the scanner's extra `{extra}`. Run: pip install {' '.join(missing)}")
