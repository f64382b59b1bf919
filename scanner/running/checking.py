"""Runs the checks: do the groups differ without the model?"""

import logging
from typing import Any

from ..contract.contexts import CheckContext, Difference
from ..contract.errors import InputError, NotApplicableError, PluginError, describe_error
from ..contract.hashing import derive_seed, digest
from ..contract.records import fingerprint
from ..contract.registry import failure, plugins
from ..contract.report import Check
from ..contract.specs import CheckSpec
from ..inputs.groups import Audit, Group
from ..observations import Log

CHECK_LEVEL = 0.02
"""How often all the checks together may reject groups that are drawn alike."""
REMEMBERED = 64

logger = logging.getLogger("scanner")
_found: dict[tuple[object, str], Difference] = {}
"""A sweep, or a search for a defence, scans the same groups many times."""


def run_checks(audit: Audit, seed: int, log: Log) -> None:
    specs = plugins().all(CheckSpec)
    if Group.NON_MEMBERS not in audit.sources or not log.asks_membership:
        why = "There are no non-members to compare with." if log.asks_membership else "No groups are compared."
        group = audit.membership.tested.key
        log.checks += [Check(name=spec.name, group=group, status="not_applicable", detail=why) for spec in specs]
        return
    logger.info("Checking that the groups are drawn alike.")
    for tested in audit.membership.compared:
        rows, truth = audit.membership.against_non_members(tested)
        records = audit.records if len(rows) == len(audit.records) else audit.records[rows]
        parts = [(part.digest, part.modality, part.columns) for part in (records, audit.population) if part]
        content = digest(parts, fingerprint(truth.positive).hex(), fingerprint(truth.units).hex(), seed)
        for spec in specs:
            context = CheckContext(records, truth, audit.population, derive_seed(seed, "check", spec.name))
            outcome = _run(spec, context, content, CHECK_LEVEL / len(specs) / len(audit.membership.compared), log)
            log.checks.append(Check(name=spec.name, group=tested.key, **outcome))


def _run(spec: CheckSpec, context: CheckContext, content: str, level: float, log: Log) -> dict[str, Any]:
    try:
        check = spec.load()
        found = _found.get((check, content)) or check(context)
        if not isinstance(found, Difference) or not 0 <= found.p_value <= 1:
            raise PluginError("a check must return a Difference whose p-value lies between 0 and 1")
    except NotApplicableError as reason:
        return {"status": "not_applicable", "detail": str(reason)}
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        log.errors.append(failure(spec, error))
        return {"status": "error", "detail": describe_error(error)}
    if len(_found) >= REMEMBERED:
        _found.clear()
    _found[check, content] = found
    return {"status": "failed" if found.p_value <= level else "passed", **vars(found)}
