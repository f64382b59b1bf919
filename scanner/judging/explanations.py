"""The plain words for a verdict that was reached."""

import math
from itertools import chain

from ..contract.report import Estimate, best
from ..wording import p_value, percent
from .case import Case, above_chance, auc_bound

type Words = tuple[str, list[str], list[str]]
"""A summary, the reasons and the advice."""


def of_leak(case: Case) -> Words:
    return _in_words(_leak(case), _property_leak(case))


def of_no_leak(case: Case) -> Words:
    summary, reasons, advice = _in_words(_no_leak_found(case), _no_property_found(case))
    checked = ", and the checks passed" * bool(case.findings)
    reasons.insert(
        0,
        f"The strongest result ({p_value(case.p_value)}) is within chance{checked}.",
    )
    advice += [
        "This is no proof of safety: a stronger attack, or more records, may find a small leak.",
        "Scan again whenever the target or its training data changes.",
    ]
    return summary, reasons, advice


def _in_words(*parts: Words | None) -> Words:
    """Of membership and of properties, as far as the scan asked about each."""
    summaries, reasons, advice = zip(*filter(None, parts), strict=True)
    return " ".join(summaries), list(chain(*reasons)), list(chain(*advice))


def _leak(case: Case) -> Words | None:
    if not case.significant(case.findings):
        return None
    strongest, surest = best(case.findings, "auc"), min(case.findings, key=lambda finding: finding.p_value)
    assert strongest is not None
    reasons = [
        f"Chance does not explain it: {p_value(surest.p_value)} for {surest.name}, allowing for all that was tried.",
        "The checks found no difference between the groups that would explain it without the target.",
    ]
    if case.group == "suspects":
        summary = "The target was trained on at least some of the suspects: it treats them as familiar."
        advice = ["Keep this run's folder and the non-members, unchanged and unpublished. They are the evidence."]
        return summary, reasons, advice
    auc = strongest.metrics.get("auc", Estimate())
    summary = "The target gives away which records it was trained on: "
    if auc.low is not None and auc.low > 0.5:
        summary += (
            f"shown one training record and one other, an attacker picks the right one {percent(auc.value)} "
            "of the time, where guessing gives 50%."
        )
    else:
        summary += "an attacker can pick out some of them, though not most."
    advice = [
        "Treat the target as revealing who or what was in its training data. If that is sensitive, do not release it.",
        "Train on more records, or let it fit them less closely, which usually leaks less."
        + " Or let `scanner defend` look for noise that hides them." * case.log.is_released,
    ]
    return summary, reasons, advice


def _property_leak(case: Case) -> Words | None:
    found = {one.property: one for one in sorted(case.significant(case.properties), key=lambda one: -one.p_value)}
    if not found:
        return None
    names = " and ".join("its size" if key == "size" else f"its share of {key}" for key in found)
    reasons = [
        f"On held-out siblings, {one.name} is right {percent(one.metrics['accuracy'].value)} of the time, where "
        f"guessing gives {percent(one.facts['chance'])}: {p_value(one.p_value)}, allowing for all that was tried."
        for one in found.values()
    ]
    advice = [
        "If that is confidential, train on a fixed mix and number of records. Noise on the parameters hides little."
    ]
    return f"A model that is trained in this way gives away what its training data was like: {names}.", reasons, advice


def _no_property_found(case: Case) -> Words | None:
    if not case.properties:
        return None
    reach = max(1, math.ceil(100 * max(map(above_chance, case.properties))))
    return (
        "No attack read a property of the training data. "
        f"The held-out siblings rule out more than {reach} points above guessing, for the attacks tried.",
        [],
        [],
    )


def _no_leak_found(case: Case) -> Words | None:
    if not case.findings:
        return None
    auc = sum(auc_bound(case) or ())
    tprs = [finding.metrics.get("tpr_at_1pct_fpr", Estimate()).high for finding in case.findings]
    tpr = max((high for high in tprs if high is not None), default=None)
    summary = (
        f"No attack told the {case.group} from the non-members, and these records rule out "
        f"an AUC above {math.ceil(100 * auc) / 100:.2f} for the attacks tried."
    )
    reasons = []
    if tpr is None:
        reasons.append("The non-members are too few to bound what an attacker finds at 1% false alarms. It takes 100.")
    else:
        reasons.append(f"At 1% false alarms, these attacks find at most {percent(tpr)} of the {case.group}.")
    return summary, reasons, []


def notes(case: Case) -> list[str]:
    notes = []
    if case.findings and not any(attempt.calibrated for attempt in case.log.attempts):
        notes.append("No calibrated attack ran. One that allows for how hard each record is may find more.")
    if case.controls and min(finding.p_value for finding in case.controls) > case.alpha:
        notes.append("The attacks did not recognise the known members either, so they may be too weak for this target.")
    idle = dict.fromkeys(check.name for check in case.log.checks if check.status == "not_applicable")
    if idle and case.records and case.log.asks_membership:
        notes.append(
            f"These checks could not run, so a difference between the groups may have been missed: {', '.join(idle)}."
        )
    if not case.log.has_units:
        notes.append("Records are assumed to be independent. If some belong together, name their column in data.unit.")
    return notes
