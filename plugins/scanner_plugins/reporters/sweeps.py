"""A sweep's points, arranged by what was varied and by what was measured."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from scanner import Estimate, Point, Report

UNSET = "as given"


@dataclass(frozen=True)
class Axis:
    title: str
    labels: list[str]
    """One for each point."""
    numbers: list[float] | None
    """Likewise, where the values lie on a line."""


@dataclass(frozen=True)
class Measure:
    title: str
    series: dict[str, list[Estimate]]
    """For each attack, an estimate at each point."""
    guessing: float | None = None

    def shade(self, value: float) -> float:
        """From 0 to 1. An attack's maps share a scale that starts at guessing, so that noise stays pale."""
        values = [one.value for own in self.series.values() for one in own if one.value is not None]
        low, high = (min(0, *values) if self.guessing is None else self.guessing), max(1, *values)
        return max(0, (value - low) / (high - low))


def axes(points: Sequence[Point]) -> list[Axis]:
    """Keys whose values do not meet in every combination are linked, and make one axis."""

    def count(keys: list[str]) -> int:
        return len({_label(point, keys) for point in points})

    groups: list[list[str]] = []
    for key in dict.fromkeys(key for point in points for key in point.settings):
        if count([key]) > 1:
            linked = [group for group in groups if count([*group, key]) < count(group) * count([key])]
            groups = [group for group in groups if group not in linked]
            groups.append([*(one for group in linked for one in group), key])
    return [_axis(points, keys) for keys in groups]


def _axis(points: Sequence[Point], keys: list[str]) -> Axis:
    values: list[Any] = [point.settings.get(keys[0]) for point in points]
    labels = [_label(point, keys) for point in points]
    on_a_line = all(type(value) in (int, float) for value in values) and len(set(values)) == len(set(labels))
    return Axis(" / ".join(keys), labels, values if on_a_line else None)


def _label(point: Point, keys: list[str]) -> str:
    values = (point.settings.get(key, UNSET) for key in keys)
    return " / ".join(one if isinstance(one, str) else json.dumps(one, ensure_ascii=False) for one in values)


def grid(varied: Sequence[Axis]) -> tuple[list[str], dict[tuple[str, ...], dict[str, int]]]:
    """The last axis's labels, and for each combination of the other axes, the point that has each of them."""
    rows: dict[tuple[str, ...], dict[str, int]] = {}
    for index, (*row, column) in enumerate(zip(*(axis.labels for axis in varied), strict=True)):
        rows.setdefault(tuple(row), {})[column] = index
    return list(dict.fromkeys(varied[-1].labels)), rows


def measures(report: Report, titles: Mapping[str, str], guessing: Mapping[str, float]) -> list[Measure]:
    return [measure for measure in _measures(report, titles, guessing) if measure.series]


def _measures(report: Report, titles: Mapping[str, str], guessing: Mapping[str, float]) -> Iterator[Measure]:
    findings = {finding.name: finding for result in report.results for finding in result.findings}
    attacks = [point.findings for point in report.points]
    checks = [{f"check: {name}": own for name, own in point.checks.items()} for point in report.points]
    names = [name for name, finding in findings.items() if not finding.property]
    for metric, title in titles.items():
        blind = _series(checks, metric, [name for own in checks for name in own]) if metric == "auc" else {}
        yield Measure(title, _series(attacks, metric, names) | blind, guessing.get(metric))
    for key in dict.fromkeys(finding.property for finding in findings.values() if finding.property):
        names = [name for name, finding in findings.items() if finding.property == key]
        chances = {own[name]["chance"].value for own in attacks for name in names if name in own}
        series = {name.removeprefix(f"{key}: "): own for name, own in _series(attacks, "accuracy", names).items()}
        yield Measure(f"Accuracy on {key}", series, chances.pop() if len(chances) == 1 else None)
    kinds = {"utility": "unseen records", "utility_on_tested": "tested records", "siblings_utility": "siblings"}
    targets = [{kinds[key]: {"": own} for key, own in point.target.items() if key in kinds} for point in report.points]
    yield Measure(f"The target's {report.results[0].utility_measure}", _series(targets, "", list(kinds.values())))


def _series(
    figures: Sequence[Mapping[str, Mapping[str, Estimate]]], metric: str, names: Sequence[str]
) -> dict[str, list[Estimate]]:
    series = {name: [own.get(name, {}).get(metric, Estimate()) for own in figures] for name in dict.fromkeys(names)}
    return {name: own for name, own in series.items() if any(one.value is not None for one in own)}


def gaps(report: Report, name: str) -> list[tuple[float, float]]:
    """Each scan's overfitting gap, with the accuracy of one attack."""
    return [
        (gap, accuracy)
        for result in report.results
        for finding in result.findings
        if finding.name == name and finding.group == result.group
        if (gap := result.target_metrics.get("overfitting_gap", Estimate()).value) is not None
        if (accuracy := finding.metrics.get("accuracy", Estimate()).value) is not None
    ]
