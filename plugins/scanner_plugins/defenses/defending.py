"""From a recipe to a defended file with its proof, or to the reason why there is none."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import scanner
from scanner import ExitCode, InputError, Report, Result, Tradeoff
from scanner.wording import percent

from .certifying import certify, is_study
from .search import Tried, choose, search

DEFAULT_DEFENSE = "gaussian-noise"
DEFAULT_MAX_AUC = 0.6
GAIN_TO_KEEP = 0.9
STATUS: dict[ExitCode, Any] = {ExitCode.PASSED: "passed", ExitCode.FAILED: "failed"}
AFTER_RELEASE = [
    "Release the defended file alone. The rest of this folder says which records were in the training data.",
    "Release only one defended copy of a model. Two can be averaged, which takes away much of the noise.",
]

log = logging.getLogger("scanner")


def defend(
    source: str | Path, out: Path, *, settings: Mapping[str, Any] | None = None, trust_code: bool = False
) -> Report:
    """Writes the run into `out`, an empty folder, with `defended.*` and `recipe.toml` if the exit code is 0."""
    recipe = scanner.read_recipe(source, settings or {})
    defense = _defense(recipe)
    scanner.check(recipe | {"defense": defense}, trust_code=trust_code)
    scanner.empty_folder(out)
    spec, strengths = _strengths(recipe, defense, trust_code)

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
    advice: list[str]
    if _is_unusable(before):
        report, file, chosen = before, None, None
        code = ExitCode.CRASHED if before.exit_code is ExitCode.CRASHED else ExitCode.UNDECIDED
        summary, advice = "No defence was tried, because the scan of the undefended target cannot be relied on.", []
    else:
        # Left to the default, a probe that is affordable beside the target's training would not be beside its file.
        recipe.setdefault("probes", [{"kind": k} for k in dict.fromkeys(f.probe for f in before.results[0].findings)])
        tried += search(strengths, scan)
        best = next((one for one in tried if one.report.exit_code is ExitCode.CRASHED), None) or choose(tried[1:])
        report, file, chosen = best.report, None, best.level.strength
        if best.level.status == "passed" and report.exit_code is ExitCode.PASSED:
            log.info("Certifying the release, on the records that the search did not use.")
            report, file = certify(recipe | {"defense": with_strength(chosen)}, out, trust_code=trust_code)
            code = report.exit_code
            summary, advice = _after_certifying(code, file, _named(with_strength(chosen)))
        else:
            code, chosen = _without_a_choice(best), None
            summary, advice = _no_choice(code, spec.name, recipe["gate"].get("min_utility"))
    limits = {limit.key: limit.limit for one in tried if (gate := one.report.results[0].gate) for limit in gate.limits}
    tradeoff = Tradeoff(
        defense=spec.name,
        option=spec.strength,
        limits=limits,
        levels=[one.level for one in tried],
        chosen=chosen,
        status=STATUS.get(code, "undecided"),
        summary=summary,
        advice=advice,
    )
    return report.model_copy(update={"tradeoff": tradeoff, "exit_code": code}).save(out)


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


def _without_a_choice(best: Tried) -> ExitCode:
    """Where every estimate is on the good side of its limit, only the records are lacking."""
    if best.report.exit_code is ExitCode.CRASHED:
        return ExitCode.CRASHED
    return ExitCode.UNDECIDED if best.level.margin >= -1 else ExitCode.FAILED


def _no_choice(code: ExitCode, name: str, floor: float | None) -> tuple[str, list[str]]:
    if code is ExitCode.CRASHED:
        return "No file was written, because a part of the scan failed.", []
    if code is ExitCode.UNDECIDED:
        summary = f"No file was written: {name} may meet the limits, but half of these records cannot show it."
        return summary, ["Give more records. Each half needs as many as the gate's limits ask for."]
    kept = "" if floor is None else f" while the utility stays above {percent(floor)}"
    advice = "Train on more records or for fewer epochs, try another defence, or decide which limit can give way."
    return f"No file was written: {name} does not stop the leak{kept}.", [advice]


def _after_certifying(code: ExitCode, file: Path | None, defense: str) -> tuple[str, list[str]]:
    if file:
        return f"{file.name} passes the gate on records that the search did not use, with {defense}.", AFTER_RELEASE
    outcome = "failed" if code is ExitCode.FAILED else "could not be shown to pass"
    advice = "Give more records, or leave more room between the limits. Trying until one draw passes proves nothing."
    return f"No file was written: the search chose {defense}, and that {outcome} on the other records.", [advice]
