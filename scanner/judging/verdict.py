"""The rules that turn findings and checks into a verdict."""

import math
from dataclasses import dataclass

from ..contract.report import Estimate, Finding, Verdict
from ..wording import p_value, percent, round_up
from .case import Case, above_chance, auc_bound
from .explanations import notes, of_leak, of_no_leak

AUC_TO_RULE_OUT = 0.65
ABOVE_CHANCE = 0.15
"""The accuracy on a property that `no_leak_found` rules out."""
UTILITY_SHORTFALL = 0.1
"""How far below its file's claim a target may score before it counts as applied wrongly."""
FEW_UNITS = 10
HOLD_BACK = "Before you next publish data, run `scanner holdback` on it. It keeps back a random part to compare with."


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    summary: str
    reasons: list[str]
    advice: list[str]
    notes: list[str]
    trustworthy: bool
    """False where the figures may understate the leak, so that no gate may pass on them."""
    lacks_records: bool = False


@dataclass(frozen=True)
class Obstacle:
    headline: str
    cause: str
    way_out: str = ""


def judge(case: Case) -> Judgement:
    unfair, blind_spots = _unfair_comparison(case), _blind_spots(case)
    if not unfair and case.p_value is not None and case.p_value <= case.alpha:
        summary, reasons, advice = of_leak(case)
        reasons += [f"The leak may be larger than measured. {spot.cause}" for spot in blind_spots]
        advice += [spot.way_out for spot in blind_spots if spot.way_out]
        return Judgement(Verdict.LEAK, summary, reasons, advice, notes(case), trustworthy=not blind_spots)
    if obstacles := [*unfair, *blind_spots] or [*_too_few(case), *_too_few_siblings(case)]:
        summary = f"The scan cannot tell whether the target leaks, because {obstacles[0].headline}."
        reasons = [obstacle.cause for obstacle in obstacles]
        advice = list(dict.fromkeys(obstacle.way_out for obstacle in obstacles if obstacle.way_out))
        return Judgement(
            Verdict.INCONCLUSIVE, summary, reasons, advice, notes(case), False, not (unfair or blind_spots)
        )
    summary, reasons, advice = of_no_leak(case)
    return Judgement(Verdict.NO_LEAK_FOUND, summary, reasons, advice, notes(case), trustworthy=True)


def _unfair_comparison(case: Case) -> list[Obstacle]:
    """Reasons why even a significant result would prove nothing."""
    obstacles: list[Obstacle] = []
    if not case.log.asks_membership:
        return obstacles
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
    elif not (case.log.attempts if case.log.asks_membership else case.log.trials):
        way_out = "Give the probes what they lack, as listed with each."
        spots.append(Obstacle("no probe could run", "No probe could run on this target.", way_out))
    spots += _misconfiguration(case)
    spots += [Obstacle("the attacks could not work as they should", doubt) for doubt in dict.fromkeys(case.log.doubts)]
    if case.reversed:
        cause = f"The non-members look more like training data than the {case.group} do."
        way_out = "Make sure that the two groups are not swapped, and that the target never saw the non-members."
        spots.append(Obstacle("the groups look swapped", cause, way_out))
    if case.misled:
        cause = "An attack on a property is wrong more often than guessing, so the shadows are unlike the target."
        spots.append(Obstacle("the shadows mislead the attack", cause, "Compare [shadow] and its data with [target]."))
    return spots


def _misconfiguration(case: Case) -> list[Obstacle]:
    utility, gain = (case.undefended_metrics.get(name, Estimate()) for name in ("utility", "gain_over_constant"))
    stated = case.log.stated_utility
    if stated is not None and utility.high is not None and utility.high < stated - UTILITY_SHORTFALL:
        cause = f"Its file claims an accuracy of {percent(stated)}, and it scores {percent(utility.value)} here."
    elif gain.low is not None and gain.low <= 0 and case.units >= FEW_UNITS * case.log.has_units:
        cause = "On these records it does no better than always giving the same answer."
    else:
        return []
    way_out = "Compare its settings, the preprocessing, and the order of classes or columns with those of its training."
    return [Obstacle("it looks misconfigured", f"The target looks misconfigured. {cause}", way_out)]


def _too_few(case: Case) -> list[Obstacle]:
    if not case.log.asks_membership:
        return []
    if (bound := auc_bound(case)) is None:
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


def _too_few_siblings(case: Case) -> list[Obstacle]:
    if not case.properties or (reach := above_chance(worst := max(case.properties, key=above_chance))) <= ABOVE_CHANCE:
        return []
    accuracy = worst.metrics["accuracy"]
    margin = (accuracy.high or 0) - (accuracy.value or 0)
    cause = f"Nothing is significant, but an accuracy of {percent(accuracy.high)} on {worst.property} is not ruled out."
    needed = siblings_to_decide(worst, margin, max(ABOVE_CHANCE - reach + margin, 0.05))
    return [Obstacle("the held-out siblings are too few", cause, f"Scan again with about {needed}.")]


def siblings_to_decide(finding: Finding, margin: float, distance: float) -> str:
    """Siblings from one pool are never worth more than 1 / `shared` independent ones, however many there are."""
    count, independent = finding.facts["siblings"], finding.facts["independent_siblings"]
    shared, needed = (count / independent - 1) / count, records_to_decide(math.ceil(independent), margin, distance)
    if shared * needed <= 0.5:
        return f"{round_up(math.ceil(needed / (1 - shared * needed))):,} held-out siblings"
    return (
        f"{2 * needed:,} held-out siblings and a population {round_up(math.ceil(2 * shared * needed))} times as large"
    )


def records_to_decide(records: int, margin: float, distance: float) -> int:
    """An interval's margin shrinks with the root of the records. Twice the break-even count leaves room for luck."""
    return round_up(math.ceil(2 * records * max(1.0, margin / distance) ** 2))
