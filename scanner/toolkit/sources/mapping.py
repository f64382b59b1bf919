"""Where the inputs go in a request, and where the outputs are in a reply."""

from typing import Any

import numpy as np

from scanner import Array, InputError, suggest

from .maps import Names, without_maps

BATCH, SINGLE = "$inputs", "$input"


def placeholders(template: Any) -> set[str]:
    if isinstance(template, dict | list):
        return set().union(*map(placeholders, template.values() if isinstance(template, dict) else template))
    return {template} if template in (BATCH, SINGLE) else set()


def fill(template: Any, inputs: list[Any]) -> Any:
    if isinstance(template, dict):
        return {key: fill(value, inputs) for key, value in template.items()}
    if isinstance(template, list):
        return [fill(value, inputs) for value in template]
    return inputs if template == BATCH else inputs[0] if template == SINGLE else template


def outputs_in(reply: Any, path: str | None, count: int | None, names: Names) -> Array:
    """One row for each of `count` inputs. None is a single input, whose output has no batch around it."""
    if path is None and isinstance(reply, dict):
        lists = [key for key, value in reply.items() if isinstance(value, list)]
        if len(lists) != 1 and count is not None:
            raise InputError(f"name the place of the outputs in http.response. {suggest('', reply)}")
        reply = reply[lists[0]] if len(lists) == 1 else reply
    found = _follow(reply, path.split(".") if path else [])
    try:
        try:
            outputs = np.array(found, dtype=np.float64)
        except TypeError, ValueError:
            each = without_maps(found, names) if count is None else [without_maps(one, names) for one in found]
            outputs = np.array(each, dtype=np.float64)
    except ValueError, TypeError, OverflowError, RecursionError:
        raise InputError("its outputs are not an array of numbers. Name their place in http.response.") from None
    if count is not None and outputs.shape[:1] != (count,):
        raise InputError(f"it was sent {count} inputs, and its outputs have shape {outputs.shape}.")
    if not np.isfinite(outputs).all():
        raise InputError("some of its outputs are null, NaN or infinite.")
    return outputs[None] if count is None else outputs


def _follow(value: Any, steps: list[str]) -> Any:
    if not steps:
        return value
    step, *rest = steps
    if isinstance(value, list) and step == "*":
        return [_follow(item, rest) for item in value]
    known = {str(index): item for index, item in enumerate(value)} if isinstance(value, list) else value
    if not isinstance(known, dict) or step not in known:
        hint = suggest(step, known) if isinstance(known, dict) else ""
        raise InputError(f'http.response: the reply has no "{step}". {hint}')
    return _follow(known[step], rest)
