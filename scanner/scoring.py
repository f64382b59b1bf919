"""From observations to a report: the test, the scorers, the verdict and the gate."""

from typing import Any

from .contexts import Answers, Evidence, Scores, Truth
from .errors import ExitCode
from .gate import apply_gate
from .groups import Group
from .observations import Observations
from .recipe import Recipe
from .registry import plugins
from .report import Finding, GateResult, Report, Result, Verdict
from .run import failure
from .significance import ranking_p_value
from .specs import ScorerSpec
from .verdict import Case, judge


def score(observations: Observations) -> Report:
    log, membership = observations.log, observations.membership
    recipe = Recipe.parse(log.recipe)
    errors = list(log.errors)
    findings = [finding for group in membership.compared for finding in _findings(observations, group, errors)]

    target_metrics = {}
    if answers := observations.answers:
        rows, truth = membership.against_non_members(membership.tested)
        target_metrics = _apply_scorers(Answers(answers.predictions[rows], answers.labels[rows]), truth, errors).metrics
    case = Case(
        log=log,
        group=membership.tested.key,
        findings=[finding for finding in findings if finding.group == membership.tested.key],
        controls=[finding for finding in findings if finding.group != membership.tested.key],
        target_metrics=target_metrics,
        reversed=_is_reversed(observations, recipe.alpha),
        errors=list(dict.fromkeys(errors)),
        records=min(membership.count(membership.tested), membership.count(Group.NON_MEMBERS)),
        alpha=recipe.alpha,
    )
    judgement = judge(case)
    gate = apply_gate(recipe.gate, case, trustworthy=judgement.trustworthy) if recipe.gate else None
    result = Result(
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
        target_metrics=target_metrics,
        gate=gate,
        findings=findings,
    )
    return Report(
        verdict=result.verdict,
        summary=result.summary,
        exit_code=_exit_code(result.verdict, gate, crashed=bool(errors)),
        results=[result],
        target=log.target,
        inputs=log.inputs,
        recipe=log.recipe,
        seed=recipe.seed,
        alpha=recipe.alpha,
        versions=log.versions,
        created=log.created,
    )


def _findings(observations: Observations, group: Group, errors: list[str]) -> list[Finding]:
    rows, truth = observations.membership.against_non_members(group)
    findings = []
    for attempt, whole in zip(observations.log.attempts, observations.evidence, strict=True):
        evidence = Evidence(whole.scores[rows], attempt.variant, None if whole.guesses is None else whole.guesses[rows])
        p_value = min(1.0, ranking_p_value(evidence.scores, truth) * len(observations.evidence))
        scores = _apply_scorers(evidence, truth, errors)
        fields: dict[str, Any] = attempt.model_dump(exclude={"calibrated"}) | vars(scores)
        findings.append(Finding(group=group.key, p_value=p_value, **fields))
    return findings


def _apply_scorers(subject: Evidence | Answers, truth: Truth, errors: list[str]) -> Scores:
    scores = Scores()
    for spec in plugins().all(ScorerSpec):
        if spec.of_target == isinstance(subject, Answers):
            try:
                more = spec.load()(subject, truth)
                # Earlier scorers win, so that no later one can replace the metrics that the verdict reads.
                scores = Scores(more.metrics | scores.metrics, more.plots | scores.plots)
            except (Exception, SystemExit) as error:
                errors.append(failure(spec, error))
    return scores


def _is_reversed(observations: Observations, alpha: float) -> bool:
    """Whether the non-members are the ones that look like training data."""
    rows, truth = observations.membership.against_non_members(observations.membership.tested)
    swapped = Truth(~truth.positive, truth.units)
    p_values = [ranking_p_value(evidence.scores[rows], swapped) for evidence in observations.evidence]
    return bool(p_values) and min(p_values) * len(p_values) <= alpha


def _exit_code(verdict: Verdict, gate: GateResult | None, *, crashed: bool) -> ExitCode:
    if crashed:
        return ExitCode.CRASHED
    if verdict is Verdict.INCONCLUSIVE or (gate and gate.status == "undecided"):
        return ExitCode.UNDECIDED
    failed = gate.status == "failed" if gate else verdict is Verdict.LEAK
    return ExitCode.FAILED if failed else ExitCode.PASSED
