"""From `[target]` to a generator, with every mismatch that can be found without a query to an endpoint."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import torch

import scanner
from scanner import InputError, TargetContext, refuse_newer
from scanner.toolkit.checkpoints import is_safetensors
from scanner.toolkit.hardware import Hardware
from scanner.toolkit.likely_keys import likely_keys
from scanner.toolkit.network_options import NetworkOptions
from scanner.toolkit.networks import Network
from scanner.toolkit.sources import Source
from scanner.toolkit.sources.opening import open_source

from . import GeneratorOptions
from .built_in import FORMAT, METADATA_KEY, BuiltIn
from .model import Generator
from .task import Shape, Task, same_layout

STRUCTURE = ("architecture", "width", "layers", "heads")


class Foreign(Generator):
    """Someone else's model. Its references are built-in networks."""

    def __init__(self, source: Source, task: Task, taken_as: Shape, options: GeneratorOptions) -> None:
        super().__init__(source, task, taken_as, options.draws)
        self._options = options

    def blank(self, context: TargetContext, changes: Mapping[str, Any]) -> BuiltIn:
        return _untrained(self._options, self.task).blank(context, changes)


def load(context: TargetContext, options: GeneratorOptions) -> Generator:
    records = context.records
    if records.modality != "values":
        raise InputError(
            f"a generator needs records of keys and values, and these are labelled {records.modality}. For a table, "
            'set data.key_length (and data.window for a series). In a .npz file, name the arrays "values" and "keys".'
        )
    if not options.sources:
        if "architecture" not in options.model_fields_set:
            raise InputError("it has no model. Pass --target, or set path, url, python, or an architecture to train.")
        if records.keys is None:
            raise InputError("training a generator needs records that have keys.")
        return _untrained(options, Task.of(records, records.keys.shape[1:]))
    if options.sources == ["path"] and options.path and is_safetensors(options.path):
        return _saved(options.path, context, options)
    source = open_source(options, context)
    task = Task.of(records, _key_shape(context, options.key_shape or source.input_shape))
    layouts = _layouts(task.key_shape, options.key_shape or source.input_shape)
    if source.endpoint:
        return Foreign(source, task, layouts[0], options)
    keys = likely_keys(records.inputs[:20], task.key_shape, 0)[:2] if records.keys is None else records.keys[:2]
    faults = []
    for layout in layouts:
        try:
            (generator := Foreign(source, task, layout, options)).draw(keys)
        except InputError as error:
            faults.append(str(error))
        except Exception as error:  # The user's model may raise anything.
            faults.append(f"the model fails on keys of shape {layout}. {type(error).__name__}: {error}")
        else:
            return generator
    raise InputError(faults[0])


def _untrained(options: GeneratorOptions, task: Task) -> BuiltIn:
    network = NetworkOptions.parse(options.model_dump(include=set(NetworkOptions.model_fields), exclude_unset=True))
    return BuiltIn(network, task, Hardware.find(options.device))


def _key_shape(context: TargetContext, declared: tuple[int | None, ...] | None) -> Shape:
    """As the data has it. With values alone, a flat key that could be whole steps of their columns is taken to be."""
    for records in (context.records, context.population):
        if records and records.keys is not None:
            return records.keys.shape[1:]
    value_shape = context.records.inputs.shape[1:]
    if declared is None or None in declared:
        raise InputError(
            "the records have no keys, and the model does not say what shape it takes. "
            f"Set target.key_shape, as in {list(value_shape)} for keys as large as the values."
        )
    shape = tuple(length or 1 for length in declared)
    is_steps = len(shape) == 1 and len(value_shape) == 2 and shape[0] % value_shape[1] == 0
    return (shape[0] // value_shape[1], value_shape[1]) if is_steps else shape


def _layouts(key_shape: Shape, declared: tuple[int | None, ...] | None) -> list[Shape]:
    """The shapes in which the model might take a key."""
    candidates = list(dict.fromkeys([key_shape, (math.prod(key_shape),), (*key_shape, 1)]))
    if declared is None:
        return candidates
    fitting = [
        shape
        for shape in [tuple(length or 1 for length in declared), *candidates]
        if len(shape) == len(declared)
        and same_layout(shape, key_shape)
        and all(wanted in (None, length) for wanted, length in zip(declared, shape, strict=True))
    ]
    if not fitting:
        raise InputError(
            f"the model takes keys of shape {declared}, and the records' keys have shape {key_shape}. "
            "Check data.key_length and data.columns."
        )
    return fitting


def _saved(path: Path, context: TargetContext, options: GeneratorOptions) -> BuiltIn:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            saved = json.loads((file.metadata() or {})[METADATA_KEY])
        refuse_newer(path, saved["format"], FORMAT)
        shapes = tuple(saved["key_shape"]), tuple(saved["value_shape"])
        task = Task.of(context.records, _key_shape(context, shapes[0]))
        if shapes != (task.key_shape, task.value_shape):
            raise InputError(
                f"{path} maps keys of shape {shapes[0]} to values of shape {shapes[1]}, and the records have "
                f"{task.key_shape} and {task.value_shape}. Check data.window, data.key_length and data.columns."
            )
        network, parameters = NetworkOptions.parse(saved["network"]), safetensors.numpy.load_file(path)
        for key in STRUCTURE:
            if key in options.model_fields_set and (given := getattr(options, key)) != (own := getattr(network, key)):
                raise InputError(f"{key} is {given!r}, and in {path} it is {own!r}. Leave the key out.")
        with torch.device("meta"):  # Before it is given that much memory.
            needed = sum(weights.numel() for weights in Network(network, *shapes).parameters())
        if sum(map(np.size, parameters.values())) < needed:
            raise ValueError("its weights are fewer than its settings need")
        generator = BuiltIn(network, task, Hardware.find(options.device), parameters)
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{path} is not a generator that `scanner train` saved: {error!s:.200}") from None
    generator.origin |= {"file": path.name, "sha256": scanner.file_digest(path)}
    return generator
