"""`[sweep]`: from lists of values to every combination of them."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

from ..contract.errors import InputError, Problems
from .recipe import Draft

MOST_SCANS = 10_000
REPEAT = "repeat"


def expand(draft: Draft) -> tuple[list[dict[str, Any]], int]:
    """The settings of each combination, and how often each is to be scanned."""
    table = draft.table.get("sweep")
    keys = _dotted(table) if isinstance(table, Mapping) else {}
    repeats = keys.pop("repeats", 1)
    problems = Problems()
    if type(repeats) is not int or repeats < 1:
        problems.found.append(f"repeats: should be a whole number from 1, not {repeats!r}.")
    for key, values in keys.items():
        if not isinstance(values, list) or not values:
            problems.found.append(f"{key}: should be a list of the values to try, not {values!r}.")
    problems.raise_any("sweep")
    if (count := repeats * math.prod(map(len, keys.values()))) > MOST_SCANS:
        raise InputError(f"sweep: it makes {count:,} scans, and the limit is {MOST_SCANS:,}. Divide it.")
    # A value that is a table sets several linked keys, and its own key is only a name.
    axes = [[_dotted(v) if isinstance(v, Mapping) else {key: v} for v in values] for key, values in keys.items()]
    return [{k: v for part in parts for k, v in part.items()} for parts in itertools.product(*axes)], repeats


def _dotted(table: Mapping[str, Any]) -> dict[str, Any]:
    """TOML reads a dotted key without quotes as nested tables."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= {f"{key}.{k}": v for k, v in _dotted(value).items()} if isinstance(value, Mapping) else {key: value}
    return flat


def combination(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key != REPEAT}
