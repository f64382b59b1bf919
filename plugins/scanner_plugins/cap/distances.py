"""Which differences between an output and a value count."""

from collections.abc import Callable

import torch

from scanner import InputError, Options, Records, suggest

from .options import FeatureOptions, PortionOptions

Errors = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


def whole(records: Records, options: Options) -> Errors:
    return lambda outputs, values: outputs - values


def portion(records: Records, options: PortionOptions) -> Errors:
    steps = records.inputs.shape[1]
    if not options.start < (options.stop or steps) <= steps:
        raise InputError(f"probes.cap.distance: start and stop must mark out some of a value's {steps} steps.")
    return lambda outputs, values: (outputs - values)[:, options.start : options.stop]


def features(records: Records, options: FeatureOptions) -> Errors:
    count = records.inputs.shape[-1]
    places = {str(place): place for place in range(count)}
    named = {name.casefold(): place for place, name in enumerate(records.columns[-count:])}
    chosen = []
    for column in options.columns:
        known = places if isinstance(column, int) else named
        if str(column).casefold() not in known:
            hint = suggest(str(column), records.columns[-count:] or places)
            raise InputError(f'probes.cap.distance: the values have no column "{column}". {hint}')
        chosen.append(known[str(column).casefold()])
    return lambda outputs, values: (outputs - values)[..., chosen]
