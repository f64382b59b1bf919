"""From the group to single records: a p-value for each suspect, or leads where there can be no proof."""

import math

import numpy as np
from scipy import stats

from ..contract.arrays import FloatArray, IntArray
from ..contract.contexts import RecordScores
from ..contract.report import Listed, Shortlist, Verdict, finding_name
from ..inputs.groups import Group
from ..observations import Observations
from ..wording import percent

LISTED = 20


def conformal_p_values(scores: FloatArray, non_members: FloatArray, units: IntArray) -> FloatArray:
    """How often an unseen record scores this high. Each unit of non-members has one vote, and so has the suspect's."""
    sizes = np.bincount(units)
    order = np.argsort(non_members)
    from_here = np.append(np.cumsum(1 / sizes[units[order]][::-1])[::-1], 0)
    p_values: FloatArray = (1 + from_here[np.searchsorted(non_members[order], scores)]) / (1 + np.count_nonzero(sizes))
    return p_values.clip(max=1)


def single_out(seen: Observations, verdict: Verdict, rate: float) -> tuple[RecordScores | None, Shortlist | None]:
    if not seen.evidence:
        return None, None
    (attempt, evidence), membership = seen.fixed_in_advance, seen.membership
    tested, others = membership.groups == membership.tested, membership.groups == Group.NON_MEMBERS
    p_values, flagged = np.full(len(tested), np.nan), np.zeros(len(tested), dtype=bool)
    name, shortlist = finding_name(attempt.probe, attempt.variant, attempt.attacker), None

    def listed(rows: IntArray) -> list[Listed]:
        first = rows[np.argsort(-evidence.scores[rows], kind="stable")][:LISTED]
        p = [None if np.isnan(value) else value for value in p_values[first]]
        return [Listed(row=membership.rows[n], score=evidence.scores[n], p_value=p[i]) for i, n in enumerate(first)]

    if verdict is Verdict.INCONCLUSIVE and (attempt.calibrated or membership.tested is Group.SUSPECTS):
        leads = listed(np.flatnonzero(tested & ((evidence.scores > 0) | (not attempt.calibrated))))
        why = (
            "fits best compared with reference models" if attempt.calibrated else "fits best, perhaps as they are easy"
        )
        explanation = f"These are the {membership.tested.key} that the target {why}. They are worth a look, not proof."
        shortlist = Shortlist(kind="leads", finding=name, count=len(leads), explanation=explanation, records=leads)
    elif verdict is not Verdict.INCONCLUSIVE and membership.tested is Group.SUSPECTS:
        p_values[tested] = conformal_p_values(
            evidence.scores[tested], evidence.scores[others], membership.units[others]
        )
        if verdict is Verdict.LEAK:  # Otherwise a flag would be an accusation that the verdict does not make.
            flagged[tested] = stats.false_discovery_control(p_values[tested]) <= rate
            units = len(np.unique(membership.units[others]))
            explanation = _explain(int(flagged.sum()), int(tested.sum()), units, rate, has_units=seen.log.has_units)
            records = listed(np.flatnonzero(flagged))
            shortlist = Shortlist(
                kind="flagged", finding=name, count=flagged.sum(), explanation=explanation, records=records
            )
    replicas = next((item.replicas for item in seen.evidence if item.replicas), None)
    return RecordScores(
        name, membership.groups, membership.rows, evidence.scores, p_values, flagged, replicas
    ), shortlist


def _explain(flagged: int, suspects: int, units: int, rate: float, *, has_units: bool) -> str:
    if flagged:
        return (
            f"{flagged:,} of the {suspects:,} suspects are flagged. Expect at most {percent(rate)} of them to be wrong."
        )
    what = "units of non-members" if has_units else "non-members"
    if 1 / (units + 1) > rate:
        return f"No suspect can be flagged with {units:,} {what}. It takes at least {math.ceil(1 / rate) - 1:,}."
    fewest = math.ceil(suspects / (rate * (units + 1)))
    alone = (
        f" With {units:,} {what}, it takes {fewest:,} that do at once. A lone one takes {math.ceil(suspects / rate):,}."
    )
    return "No single suspect stands out enough to be flagged." + alone * (fewest > 1)
