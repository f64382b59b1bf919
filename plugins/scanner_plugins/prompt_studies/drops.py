"""`scanner drops`: the averages of the paper's Appendix D, for any sweep over a key of `[shadow]`."""

from pathlib import Path
from typing import Any

import click
import pandas as pd
from scipy import stats

import scanner
from scanner import Estimate, InputError, Report, wording


@click.command()
@click.argument("run", type=click.Path(path_type=Path))
def drops(run: Path) -> None:
    """Show each attack's mean accuracy over the sweep in RUN, and its mean drop from a shadow that matches the target.

    Both means take in the matching scans too. The intervals are Student's, over the repeats.
    """
    table = averages(scanner.rescore(run.parent if run.is_file() else run))
    for group in dict.fromkeys(group for group, _ in table):
        rows: list[tuple[str, ...]] = [("", "mean accuracy", "mean drop")]
        rows += [(attack, *map(_worded, figures)) for (own, attack), figures in table.items() if own == group]
        width = max(len(row[0]) for row in rows)
        click.echo("\n".join([group, *(f"  {name:{width}}  {mean:22}  {drop}" for name, mean, drop in rows)]))


def averages(report: Report) -> dict[tuple[str, str], tuple[Estimate, Estimate]]:
    """The mean accuracy and the mean drop, for each value of the sweep's other keys and each attack."""
    cells = pd.DataFrame([cell for result in report.results for cell in _cells(result, report.recipe)])
    if cells.empty:
        raise InputError("no attack in this run has an accuracy. Sweep a probe that learns from a shadow.")
    matched = cells.accuracy.where(cells.matches).groupby([cells.target, cells.attack, cells["repeat"]])
    cells["drop"] = matched.transform("mean") - cells.accuracy
    if len(unmatched := cells.target[cells["drop"].isna()]):
        raise InputError(f"no shadow matches the target ({unmatched.iloc[0]}). Add the target's value to the sweep.")
    repeats = cells.groupby(["group", "attack", "repeat"], sort=False)[["accuracy", "drop"]].mean()
    return {
        (str(group), str(attack)): (_mean(own["accuracy"]), _mean(own["drop"]))
        for (group, attack), own in repeats.groupby(["group", "attack"], sort=False)
    }


def _cells(result: scanner.Result, recipe: dict[str, Any]) -> list[dict[str, Any]]:
    relaxed = {key: _counterpart(key, recipe) for key in result.settings if key.startswith("shadow.")}
    if not relaxed:
        raise InputError('this run is not a sweep over a key of [shadow], such as "shadow.backbone" or "shadow.data".')
    target = {key: value for key, value in result.settings.items() if key not in (*relaxed, "repeat")}
    others = {key: value for key, value in target.items() if key not in relaxed.values()}
    shared = {
        "group": wording.settings(others) if others else "Over all scans",
        "target": wording.settings(target),
        "repeat": result.settings["repeat"],
        "matches": all(result.settings[key] == target.get(own, _at(recipe, own)) for key, own in relaxed.items()),
    }
    accuracies = {
        finding.name: finding.metrics.get("accuracy", Estimate()).value
        for finding in result.findings
        if finding.group == result.group or finding.property
    }
    return [shared | {"attack": name, "accuracy": value} for name, value in accuracies.items() if value is not None]


def _counterpart(key: str, recipe: dict[str, Any]) -> str:
    if key == "shadow.data":
        return "data.source" if _at(recipe, "data.split") else "data.population"
    return key.replace("shadow", "target", 1)


def _at(table: Any, key: str) -> Any:
    for part in key.split("."):
        table = table.get(part) if isinstance(table, dict) else None
    return table


def _mean(values: pd.Series[float]) -> Estimate:
    if len(values) < 2:
        return Estimate(value=values.mean())
    margin = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return Estimate(value=values.mean(), low=values.mean() - margin, high=values.mean() + margin)


def _worded(estimate: Estimate) -> str:
    return f"{estimate.value:.2f}" if estimate.low is None else wording.interval(estimate, digits=2)
