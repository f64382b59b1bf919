"""From a recipe to a defended file with its proof, or to the reason why there is none."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import scanner
from scanner import ExitCode, InputError, Report, Result, Tradeoff

from . import outcomes
from .certifying import certify, is_study
from .search import Tried, choose, search

DEFAULT_DEFENSE = "gaussian-noise"
DEFAULT_MAX_AUC = 0.6
GAIN_TO_KEEP = 0.9
STATUS: dict[ExitCode, Any] = {ExitCode.PASSED: "passed", ExitCode.FAILED: "failed"}

log = logging.getLogger("scanner")


def defend(
    source: str | Path, out: Path, *, settings: Mapping[str, Any] | None = None, trust_code: bool = False
) -> Report:
    """Writes the run into `out`, an empty folder, with `defended.*` and `recipe.toml` if the exit code is 0."""
    recipe = scanner.read_recipe(source, settings or {})
    defense = _defense(recipe)
    scanner.check(recipe | {"defense": defense}, trust_code=trust_code)
    scanner.empty_folder(out)
    # A defended file never appears without its proof. After a kill, a second draw could be averaged with it.
    with scanner.staging(out, last="report.json") as staged:
        report = _defend(recipe, defense, staged, out, trust_code).save(staged)
        scanner.empty_folder(out)  # Another command may have finished there.
    return report.model_copy(update={"folder": out})


def _defend(recipe: dict[str, Any], defense: dict[str, Any], staged: Path, out: Path, trust_code: bool) -> Report:
    spec, strengths = _strengths(recipe, defense, trust_code)
    if spec.strength in defense and strengths != [None]:
        log.warning("The recipe's defense.%s is set aside: `defend` takes the weakest that passes.", spec.strength)

    def with_strength(strength: float | None) -> dict[str, Any]:
        return defense | ({spec.strength: strength} if spec.strength and strength is not None else {})

    def scan(strength: float | None, draw: int) -> Report:
        log.info("Trying %s, draw %d.", _named(with_strength(strength)), draw + 1)
        changes = {"defense": with_strength(strength) | {"draw": draw}, "data.half": 1}
        return scanner.scan(recipe, settings=changes, trust_code=trust_code)

    recipe["gate"] = _limits(recipe)
    log.info("Scanning the undefended target.")
    before = scanner.scan(recipe, settings={"data.half": 1}, trust_code=trust_code)
    recipe["gate"] |= _floor(before.results[0], recipe["gate"])
    tried = [Tried.of(None, [before], defended=False)]
    report, chosen = before, None
    if _is_unusable(before):
        outcome = outcomes.untried(before)
    else:
        # Left to the default, a probe that is affordable beside the target's training would not be beside its file.
        recipe.setdefault("probes", [{"kind": k} for k in dict.fromkeys(f.probe for f in before.results[0].findings)])
        tried += search(strengths, scan)
        report = (best := choose(tried[1:])).report
        if report.exit_code is ExitCode.PASSED:
            log.info("Certifying the release, on the records that the search did not use.")
            chosen = best.level.strength
            report, file = certify(recipe | {"defense": with_strength(chosen)}, staged, out, trust_code=trust_code)
            outcome = outcomes.after_certifying(report.exit_code, file, _named(with_strength(chosen)))
        else:
            outcome = outcomes.without_a_choice(best, spec.name, recipe["gate"].get("min_utility"))
    limits = {limit.key: limit.limit for one in tried if (gate := one.report.results[0].gate) for limit in gate.limits}
    tradeoff = Tradeoff(
        defense=spec.name,
        option=spec.strength,
        limits=limits,
        levels=[one.level for one in tried],
        chosen=chosen,
        status=STATUS.get(outcome.code, "undecided"),
        summary=outcome.summary,
        advice=outcome.advice,
    )
    return report.model_copy(update={"tradeoff": tradeoff, "exit_code": outcome.code})


def _defense(recipe: dict[str, Any]) -> dict[str, Any]:
    """Takes it out of the recipe."""
    entry = recipe.pop("defense", {})
    defense = {"kind": DEFAULT_DEFENSE} | (entry if isinstance(entry, dict) else {"kind": entry})
    data = recipe.get("data")
    if "sweep" in recipe or defense.pop("applied", False) or (isinstance(data, dict) and "half" in data):
        raise InputError(
            "`defend` takes the recipe of an undefended target, with no sweep, data.half or defense.applied."
        )
    defense.pop("draw", None)
    return defense


def _strengths(
    recipe: dict[str, Any], defense: dict[str, Any], trust_code: bool
) -> tuple[scanner.DefenseSpec, list[float | None]]:
    spec, options = scanner.plugins().configured(scanner.DefenseSpec, defense)
    target, acts = scanner.release(recipe, trust_code=trust_code), spec.load()(options)
    if not isinstance(target, scanner.Saved):
        raise InputError("this kind of target cannot be saved, so there is no file to defend. Scan it with [defense].")
    return spec, list(acts.strengths(target)) if spec.strength and isinstance(acts, scanner.Tunable) else [None]


def _named(defense: dict[str, Any]) -> str:
    options = {key: value for key, value in defense.items() if key != "kind"}
    return str(defense["kind"]) + f" ({scanner.wording.settings(options)})" * bool(options)


def _limits(recipe: dict[str, Any]) -> dict[str, Any]:
    asks_membership = not recipe.get("probes") or not all(is_study(probe["kind"]) for probe in recipe["probes"])
    return ({"max_auc": DEFAULT_MAX_AUC} if asks_membership else {}) | dict(recipe.get("gate", {}))


def _floor(result: Result, limits: dict[str, Any]) -> dict[str, float]:
    utility, constant = result.utility.value if result.utility else None, result.utility_of_constant
    if "min_utility" in limits or utility is None or constant is None:
        return {}
    return {"min_utility": round(max(0, constant + GAIN_TO_KEEP * (utility - constant)), 3)}


def _is_unusable(report: Report) -> bool:
    """Too few records are left to the search, which can say how many it would take."""
    result = report.results[0]
    return bool(result.errors) or not result.findings or not result.trustworthy
