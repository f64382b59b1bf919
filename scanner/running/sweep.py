"""`[sweep]`: one scan for each combination of settings and each repeat."""

import logging
from dataclasses import replace

from ..contract.errors import Problems
from ..inputs.combinations import REPEAT, expand
from ..inputs.recipe import Draft, printable
from ..observations import Observations
from ..planning.plan import Plan
from ..planning.planner import Audits, make_plan
from .run import observe

log = logging.getLogger("scanner")


def plan_all(draft: Draft, *, trust_code: bool) -> tuple[list[Plan], int]:
    """The plan of each combination, so that all their faults show before any long work, and the number of repeats."""
    combinations, repeats = expand(draft)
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
    for settings in expand(draft)[0]:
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
