"""From observations to a report: the test, the scorers, the verdict and the gate."""

import pkgutil
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..contract.contexts import Answers, Evidence, Losses, Scores, Truth
from ..contract.errors import ExitCode
from ..contract.registry import failure, plugins
from ..contract.report import Exposure, Finding, Report, Result, Verdict, finding_name
from ..contract.significance import ranking_p_value
from ..contract.specs import DefenseSpec, ScorerSpec
from ..inputs.combinations import combination
from ..inputs.groups import Group, renumbered
from ..inputs.recipe import Recipe, draft
from ..inputs.slices import FEWEST
from ..observations import Observations
from . import properties
from .case import Case
from .gate import apply_gate
from .means import correlations, points
from .suspects import single_out
from .verdict import judge

TALLY = "Of {:,} scans, {leak:,} found a leak, {no_leak_found:,} found none, and {inconclusive:,} could not tell."


def score(run: Sequence[Observations]) -> Report:
    log = run[0].log
    recipe, results = Recipe.parse(log.recipe), [_result(observations) for observations in run]
    counts = {verdict: sum(result.verdict is verdict for result in results) for verdict in Verdict}
    verdict = next(
        verdict for verdict in (Verdict.LEAK, Verdict.INCONCLUSIVE, Verdict.NO_LEAK_FOUND) if counts[verdict]
    )
    is_sweep = recipe.sweep is not None
    return Report(
        verdict=verdict,
        summary=_summary(results, counts),
        exit_code=_exit_code(results, is_sweep=is_sweep),
        results=results,
        target=log.target,
        inputs=log.inputs,
        recipe=log.recipe,
        seed=recipe.seed,
        alpha=recipe.alpha,
        versions=log.versions,
        created=log.created,
        points=points(results, redrawn=recipe.data.split is not None) if is_sweep else [],
        correlations=correlations(results),
        tradeoff=log.tradeoff,
        observations=list(run),
    )


def _summary(results: Sequence[Result], counts: dict[Verdict, int]) -> str:
    tally = [TALLY.format(len(results), **counts)] * (len(results) > 1)
    shared = {result.summary for result in results}
    return " ".join(tally + [*shared] * (len(shared) == 1))


def _result(observations: Observations) -> Result:
    log, membership = observations.log, observations.membership
    recipe = Recipe.parse(draft(log.recipe, combination(log.settings)).table)
    errors, findings = list(log.errors), []
    rows, truth = membership.against_non_members(membership.tested)
    sides = (truth.positive, ~truth.positive) if log.asks_membership else (~truth.positive,)
    if measurable := all(side.any() for side in sides):
        findings = [finding for group in membership.compared for finding in _findings(observations, group, errors)]
    utility, before = (
        _apply_scorers(answers[rows], truth, errors) if answers and measurable else Scores()
        for answers in (observations.answers, observations.undefended)
    )
    target_metrics = utility.metrics | properties.siblings_utility(log.siblings_utility)
    exposure = _exposure(observations, errors) if findings else []
    case = Case(
        log=log,
        group=membership.tested.key if log.asks_membership else properties.GROUP,
        findings=[finding for finding in findings if finding.group == membership.tested.key],
        controls=[finding for finding in findings if finding.group != membership.tested.key],
        properties=[properties.finding(trial, _tried(observations)) for trial in log.trials],
        target_metrics=target_metrics,
        undefended_metrics=before.metrics or target_metrics,
        reversed=measurable and _is_reversed(observations, findings, recipe.alpha),
        misled=any(properties.is_misled(trial, recipe.alpha / len(log.trials)) for trial in log.trials),
        errors=list(dict.fromkeys(errors)),
        records=min(int(side.sum()) for side in sides),
        units=min(int(np.count_nonzero(np.bincount(truth.units[side]))) for side in sides),
        alpha=recipe.alpha,
    )
    judgement = judge(case)
    records, shortlist = single_out(observations, judgement.verdict, recipe.false_discoveries)
    return Result(
        settings=log.settings,
        verdict=judgement.verdict,
        summary=judgement.summary,
        p_value=case.p_value,
        reasons=judgement.reasons,
        advice=judgement.advice,
        group=case.group,
        checks=log.checks,
        skipped=log.skipped,
        errors=case.errors,
        notes=[*judgement.notes, *log.notes],
        utility=target_metrics.get("utility"),
        utility_measure=log.loss_measure if isinstance(observations.answers, Losses) else "accuracy",
        target_metrics=target_metrics,
        gate=apply_gate(recipe.gate, case, trustworthy=judgement.trustworthy) if recipe.gate else None,
        findings=[*findings, *case.properties],
        trustworthy=judgement.trustworthy or judgement.lacks_records,
        defense=log.defense,
        undefended_utility=before.metrics.get("utility"),
        utility_of_constant=utility.facts.get("utility_of_constant"),
        sizes={group.key: count for group in Group if (count := membership.count(group)) and log.asks_membership},
        shortlist=shortlist,
        exposure=exposure,
        records=records,
    )


def _tried(observations: Observations) -> int:
    """Every finding, at every cut of a series, in every scan of a sweep."""
    log = observations.log
    return (len(observations.evidence) * log.cuts + len(log.trials)) * log.results


def _findings(observations: Observations, group: Group, errors: list[str]) -> list[Finding]:
    rows, truth = observations.membership.against_non_members(group)
    findings = []
    for attempt, whole in zip(observations.log.attempts, observations.evidence, strict=True):
        p_value = min(1.0, ranking_p_value(whole.scores[rows], truth) * _tried(observations))
        scores = _joined(
            _apply_scorers(whole[rows], truth, errors), _of_defense(observations, whole[rows], truth, errors)
        )
        fields: dict[str, Any] = attempt.model_dump(exclude={"calibrated"}) | vars(scores)
        findings.append(Finding(group=group.key, p_value=p_value, **fields | {"facts": attempt.facts | scores.facts}))
    return findings


def _exposure(observations: Observations, errors: list[str]) -> list[Exposure]:
    membership, (attempt, evidence) = observations.membership, observations.fixed_in_advance
    rows, truth = membership.against_non_members(membership.tested)
    name, found = finding_name(attempt.probe, attempt.variant, attempt.attacker), []
    for attribute, slicing in membership.slices.items():
        codes = slicing.codes[rows]
        for code, value in enumerate(slicing.names):
            inside = np.flatnonzero(codes == code)
            own = Truth(truth.positive[inside], renumbered(truth.units[inside]))
            if FEWEST <= (count := int(own.positive.sum())) <= len(inside) - FEWEST:
                metrics = _apply_scorers(evidence[rows[inside]], own, errors, of_slice=True).metrics
                found.append(Exposure(attribute=attribute, value=value, records=count, finding=name, metrics=metrics))
    return found


def _apply_scorers(
    subject: Evidence | Answers | Losses, truth: Truth, errors: list[str], *, of_slice: bool = False
) -> Scores:
    scores = Scores()
    for spec in plugins().all(ScorerSpec):
        if spec.of_target != isinstance(subject, Evidence) and (spec.by_slice or not of_slice):
            try:
                scores = _joined(scores, spec.load()(subject, truth))
            except (Exception, SystemExit) as error:
                errors.append(failure(spec, error))
    return scores


def _of_defense(observations: Observations, evidence: Evidence, truth: Truth, errors: list[str]) -> Scores:
    table = observations.log.defense
    if not table or not any(spec.name == table["kind"] and spec.scorer for spec in plugins().all(DefenseSpec)):
        return Scores()
    spec, options = plugins().configured(DefenseSpec, table)
    try:
        return _joined(Scores(), pkgutil.resolve_name(str(spec.scorer))(evidence, truth, options))
    except (Exception, SystemExit) as error:
        errors.append(failure(spec, error))
        return Scores()


def _joined(scores: Scores, more: Scores) -> Scores:
    """Earlier scorers win, so that no later one can replace the metrics that the verdict reads."""
    metrics = scores.metrics | more.metrics | scores.metrics
    return Scores(metrics, more.plots | scores.plots, more.facts | scores.facts, scores.remarks + more.remarks)


def _is_reversed(observations: Observations, findings: list[Finding], alpha: float) -> bool:
    """Whether the non-members are the ones that look like training data.

    A leak explains that by itself: in a series, the members' dip at one offset lifts them at all the others.
    """
    if any(finding.p_value <= alpha for finding in findings if finding.group == observations.membership.tested.key):
        return False
    rows, truth = observations.membership.against_non_members(observations.membership.tested)
    swapped = Truth(~truth.positive, truth.units)
    p_values = [ranking_p_value(evidence.scores[rows], swapped) for evidence in observations.evidence]
    return observations.log.reversed_at_an_offset or (bool(p_values) and min(p_values) * len(p_values) <= alpha)


def _exit_code(results: Sequence[Result], *, is_sweep: bool) -> ExitCode:
    if any(result.errors for result in results):
        return ExitCode.CRASHED
    if is_sweep and not any(result.gate for result in results):  # A study has nothing to pass or fail.
        return ExitCode.PASSED
    if any(r.verdict is Verdict.INCONCLUSIVE or (r.gate and r.gate.status == "undecided") for r in results):
        return ExitCode.UNDECIDED
    failed = any(r.gate.status == "failed" if r.gate else r.verdict is Verdict.LEAK for r in results)
    return ExitCode.FAILED if failed else ExitCode.PASSED
