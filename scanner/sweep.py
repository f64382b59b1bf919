"""`[sweep]`: one scan for each combination of settings and each repeat, and their means."""

import itertools
import logging
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .errors import InputError, Problems
from .observations import Observations
from .plan import Plan
from .planning import Audits, make_plan
from .recipe import Draft, printable
from .run import observe

MOST_SCANS = 10_000
REPEAT = "repeat"

log = logging.getLogger("scanner")


def plan_all(draft: Draft, *, trust_code: bool) -> tuple[list[Plan], int]:
    """The plan of each combination, so that all their faults show before any long work, and the number of repeats."""
    combinations, repeats = _expand(draft)
    problems, plans = Problems(), []
    audits: Audits = {}
    for settings in combinations:
        with problems.at():
            plans.append(make_plan(draft.but(settings), trust_code=trust_code, audits=audits))
    problems.raise_any()
    return plans, repeats


def observe_all(draft: Draft, *, trust_code: bool) -> list[Observations]:
    plans, repeats = plan_all(draft, trust_code=trust_code)
    if "sweep" not in draft.table:
        return [observe(plans[0])]
    run: list[Observations] = []
    total = len(plans) * repeats
    for settings in _expand(draft)[0]:
        first = plans.pop(0)
        for repeat in range(repeats):
            log.info("Scan %d of %d.", len(run) + 1, total)
            reseeded = first.draft.but({"seed": first.recipe.seed + repeat})
            seen = observe(make_plan(reseeded, trust_code=trust_code) if repeat else first)
            seen.log.recipe, seen.log.results = printable(draft.table), total
            seen.log.settings = printable(settings) | {REPEAT: repeat}
            # A study is about rates. Each scan's replicas would make it hundreds of times larger.
            run.append(replace(seen, evidence=[replace(evidence, replicas=None) for evidence in seen.evidence]))
    return run


def _expand(draft: Draft) -> tuple[list[dict[str, Any]], int]:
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
