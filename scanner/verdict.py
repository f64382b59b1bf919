"""The rules that turn findings and checks into a verdict, and the plain words for it."""

import math
from dataclasses import dataclass

from .observations import Log
from .report import Estimate, Finding, Verdict, best
from .wording import p_value, percent, round_up

AUC_TO_RULE_OUT = 0.65
UTILITY_SHORTFALL = 0.1
"""How far below its file's claim a target may score before it counts as applied wrongly."""
FEW_UNITS = 10
HOLD_BACK = "Before you next publish data, run `scanner holdback` on it. It keeps back a random part to compare with."


@dataclass(frozen=True)
class Case:
    """All that bears on one verdict."""

    log: Log
    group: str
    findings: list[Finding]
    controls: list[Finding]
    """The findings on the members, where the verdict is about suspects."""
    target_metrics: dict[str, Estimate]
    reversed: bool
    errors: list[str]
    records: int
    """In the smaller of the two groups."""
    units: int
    """Likewise."""
    alpha: float

    @property
    def p_value(self) -> float | None:
        return min((finding.p_value for finding in self.findings), default=None)


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    summary: str
    reasons: list[str]
    advice: list[str]
    notes: list[str]
    trustworthy: bool
    """False where the figures may understate the leak, so that no gate may pass on them."""


@dataclass(frozen=True)
class Obstacle:
    headline: str
    cause: str
    way_out: str = ""


def judge(case: Case) -> Judgement:
    unfair, blind_spots = _unfair_comparison(case), _blind_spots(case)
    if not unfair and case.p_value is not None and case.p_value <= case.alpha:
        summary, reasons, advice = _leak(case)
        reasons += [f"The leak may be larger than measured. {spot.cause}" for spot in blind_spots]
        advice += [spot.way_out for spot in blind_spots if spot.way_out]
        return Judgement(Verdict.LEAK, summary, reasons, advice, _notes(case), trustworthy=not blind_spots)
    if obstacles := [*unfair, *blind_spots] or _too_few(case):
        summary = f"The scan cannot tell whether the target leaks, because {obstacles[0].headline}."
        reasons = [obstacle.cause for obstacle in obstacles]
        advice = list(dict.fromkeys(obstacle.way_out for obstacle in obstacles if obstacle.way_out))
        return Judgement(Verdict.INCONCLUSIVE, summary, reasons, advice, _notes(case), trustworthy=False)
    return Judgement(Verdict.NO_LEAK_FOUND, *_no_leak_found(case), _notes(case), trustworthy=True)


def _unfair_comparison(case: Case) -> list[Obstacle]:
    """Reasons why even a significant result would prove nothing."""
    obstacles = []
    if not case.records:
        cause = "Proof needs non-members: comparable records that were never published. Without them there are leads."
        obstacles.append(Obstacle("there are no non-members to compare with", cause, HOLD_BACK))
    for check in case.log.checks:
        if check.status == "failed":
            obstacles.append(
                Obstacle(
                    f"the {check.group} and the non-members differ even without it",
                    f'The check "{check.name}" failed ({p_value(check.p_value)}). {check.detail}',
                    "Draw both groups at random from one pool, prepare them in the same way, and scan again. "
                    "If records belong together, such as one person's photos, name that column in data.unit.",
                )
            )
        elif check.status == "error":
            cause = f'The check "{check.name}" failed to run, so the groups may differ. {check.detail}'
            obstacles.append(Obstacle("a check failed to run", cause, "Mend or uninstall the plugin that failed."))
    if not case.log.checks:
        obstacles.append(
            Obstacle("no check is installed", "No check compared the groups.", "Install the scanner again.")
        )
    return obstacles


def _blind_spots(case: Case) -> list[Obstacle]:
    """Reasons why finding nothing would prove nothing."""
    spots = []
    if case.errors:
        way_out = "Mend or uninstall the plugin that failed. `scanner --debug scan` shows its traceback."
        spots.append(
            Obstacle("part of the scan failed", "Part of the scan failed, so its results are missing.", way_out)
        )
    elif not case.log.attempts:
        way_out = "Give the probes what they lack, as listed with each."
        spots.append(Obstacle("no probe could run", "No probe could run on this target.", way_out))
    spots += _misconfiguration(case)
    spots += [Obstacle("the attacks could not work as they should", doubt) for doubt in dict.fromkeys(case.log.doubts)]
    if case.reversed and not (case.p_value is not None and case.p_value <= case.alpha):
        cause = f"The non-members look more like training data than the {case.group} do."
        way_out = "Make sure that the two groups are not swapped, and that the target never saw the non-members."
        spots.append(Obstacle("the groups look swapped", cause, way_out))
    return spots


def _misconfiguration(case: Case) -> list[Obstacle]:
    utility, gain = (case.target_metrics.get(name, Estimate()) for name in ("utility", "gain_over_constant"))
    stated = case.log.stated_utility
    if stated is not None and utility.high is not None and utility.high < stated - UTILITY_SHORTFALL:
        cause = f"Its file claims an accuracy of {percent(stated)}, and it scores {percent(utility.value)} here."
    elif gain.low is not None and gain.low <= 0 and case.units >= FEW_UNITS * case.log.has_units:
        cause = "On these records it does no better than always giving the same answer."
    else:
        return []
    way_out = "Compare its settings, the preprocessing, and the order of classes or columns with those of its training."
    return [Obstacle("it looks misconfigured", f"The target looks misconfigured. {cause}", way_out)]


def _auc_bound(case: Case) -> tuple[float, float] | None:
    """The AUC and its margin that reach furthest from guessing. Below one half, an attacker would flip the score."""
    reaches = []
    for finding in case.findings:
        auc = finding.metrics.get("auc", Estimate())
        if auc.value is None or auc.low is None or auc.high is None:
            return None
        reaches += [(auc.value, auc.high - auc.value), (1 - auc.value, auc.value - auc.low)]
    return max(reaches, key=sum)


def _too_few(case: Case) -> list[Obstacle]:
    if (bound := _auc_bound(case)) is None:
        return [Obstacle("the AUC was not measured", "No scorer measured the AUC.", "Install the scanner again.")]
    value, margin = bound
    if value + margin <= AUC_TO_RULE_OUT:
        return []
    cause = f"Nothing is significant, but the records cannot rule out an AUC of {value + margin:.2f}."
    if case.log.has_units and case.units < FEW_UNITS:
        units = f"{case.units} independent unit{'s' * (case.units > 1)}"
        cause += f" One group has only {units}. In a series, each unbroken stretch of rows is one."
        return [Obstacle("the independent units are too few", cause, HOLD_BACK)]
    needed = records_to_decide(case.records, margin, max(AUC_TO_RULE_OUT - value, 0.05))
    return [Obstacle("the records are too few", cause, f"Scan again with about {needed:,} records in each group.")]


def records_to_decide(records: int, margin: float, distance: float) -> int:
    """An interval's margin shrinks with the root of the records. Twice the break-even count leaves room for luck."""
    return round_up(math.ceil(2 * records * max(1.0, margin / distance) ** 2))


def _leak(case: Case) -> tuple[str, list[str], list[str]]:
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
        "Train on more records or for fewer epochs, which usually leaks less, and scan again.",
    ]
    return summary, reasons, advice


def _no_leak_found(case: Case) -> tuple[str, list[str], list[str]]:
    auc = sum(_auc_bound(case) or ())
    tprs = [finding.metrics.get("tpr_at_1pct_fpr", Estimate()).high for finding in case.findings]
    tpr = max((high for high in tprs if high is not None), default=None)
    summary = (
        f"No attack told the {case.group} from the non-members, and these records rule out "
        f"an AUC above {math.ceil(100 * auc) / 100:.2f} for the attacks tried."
    )
    reasons = [f"The strongest result ({p_value(case.p_value)}) is within chance, and the checks passed."]
    if tpr is None:
        reasons.append("The non-members are too few to bound what an attacker finds at 1% false alarms. It takes 100.")
    else:
        reasons.append(f"At 1% false alarms, these attacks find at most {percent(tpr)} of the {case.group}.")
    advice = [
        "This is no proof of safety: a stronger attack, or more records, may find a small leak.",
        "Scan again whenever the target or its training data changes.",
    ]
    return summary, reasons, advice


def _notes(case: Case) -> list[str]:
    notes = []
    if case.findings and not any(attempt.calibrated for attempt in case.log.attempts):
        notes.append("No calibrated attack ran. One that allows for how hard each record is may find more.")
    if case.controls and min(finding.p_value for finding in case.controls) > case.alpha:
        notes.append("The attacks did not recognise the known members either, so they may be too weak for this target.")
    idle = dict.fromkeys(check.name for check in case.log.checks if check.status == "not_applicable")
    if idle and case.records:
        notes.append(
            f"These checks could not run, so a difference between the groups may have been missed: {', '.join(idle)}."
        )
    if not case.log.has_units:
        notes.append("Records are assumed to be independent. If some belong together, name their column in data.unit.")
    return notes
