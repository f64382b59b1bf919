"""Pictures that span several scans: a sweep's, and those of the search for a defence."""

import itertools
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from scanner import Estimate, Tradeoff

from .canvas import COLOURS, GREY, canvas, data_url, shortened, spans
from .sweeps import Axis, Measure

MOST_TICKS = 8
WIDE_RANGE = 20
LEGEND_ROW = 0.19


def curve(axis: Axis, measure: Measure) -> str:
    """Lines with bands along numbers. Other values have nothing between them, so they get dots with bars."""
    labels = [shortened(label, 20) for label in axis.labels]
    is_crowded = len(labels) * max(map(len, labels)) > 45
    legend = LEGEND_ROW * len(measure.series)
    below = 0.55 + 0.055 * max(map(len, labels)) * is_crowded
    height = 2.6 + below + legend
    with canvas(5.0, height, left=0.13, bottom=(below + legend) / height) as axes:
        x = np.array(axis.numbers or range(len(labels)), dtype=float)
        order, lines = np.argsort(x), []
        styles = itertools.cycle(itertools.product("os^D", COLOURS))
        for index, (name, estimates) in enumerate(measure.series.items()):
            marker, colour = next(styles)
            values, lows, highs = spans(estimates)[:, order]
            across = x[order] + (0 if axis.numbers else 0.5 * ((index + 0.5) / len(measure.series) - 0.5))
            line = "" if not axis.numbers else "--" if name.startswith("check: ") else "-"
            lines += axes.plot(across, values, marker + line, color=colour, ms=4, linewidth=1.5)
            if axis.numbers:
                axes.fill_between(across, lows, highs, color=colour, alpha=0.13, linewidth=0)
            else:
                axes.vlines(across, lows, highs, color=colour, linewidth=1.2)
        if measure.guessing is not None:
            axes.axhline(measure.guessing, color=GREY, linestyle=":", linewidth=1.2)
        if x.min() > 0 and x.max() >= WIDE_RANGE * x.min():
            axes.set_xscale("log")
            axes.xaxis.set_minor_locator(NullLocator())
        shown = order[:: -(-len(x) // MOST_TICKS) if axis.numbers else 1]
        axes.set_xticks(
            x[shown], [labels[n] for n in shown], rotation=40 * is_crowded, ha="right" if is_crowded else "center"
        )
        axes.set_xlabel(shortened(axis.title, 60))
        names = [shortened(name.removeprefix("membership."), 60) for name in measure.series]
        axes.figure.legend(lines, names, loc="lower left", frameon=False, fontsize=9, labelspacing=0.3, borderpad=0)
        return data_url(axes)


def gap_against_accuracy(pairs: Sequence[tuple[float, float]]) -> str:
    with canvas(5.0, 3.2, left=0.14, bottom=0.16) as axes:
        axes.axhline(0.5, color=GREY, linestyle=":", linewidth=1.2)
        axes.plot(*np.transpose(pairs), "o", color=COLOURS[0], ms=5, alpha=0.7)
        axes.set(xlabel="Overfitting gap", ylabel="The attack's accuracy")
        return data_url(axes)


def privacy_against_utility(tradeoff: Tradeoff, metric: str, title: str) -> str:
    levels = tradeoff.levels
    x, y = (spans([level.metrics.get(key, Estimate()) for level in levels]) for key in (metric, "utility"))
    is_chosen = [level.defended and level.strength == tradeoff.chosen is not None for level in levels]
    with canvas(5.0, 3.9, left=0.14, bottom=0.13) as axes:
        axes.plot(x[0], y[0], color=GREY, linewidth=0.8)
        for n, level in enumerate(levels):
            colour = COLOURS[0] if is_chosen[n] else COLOURS[1] if level.defended else GREY
            axes.hlines(y[0, n], x[1, n], x[2, n], color=colour, alpha=0.5, linewidth=1)
            axes.vlines(x[0, n], y[1, n], y[2, n], color=colour, alpha=0.5, linewidth=1)
            axes.plot(x[0, n], y[0, n], "*" if is_chosen[n] else "o", color=colour, ms=14 if is_chosen[n] else 5)
        axes.margins(0.12)
        _limits(axes, tradeoff.limits.get(f"max_{metric}"), tradeoff.limits.get("min_utility"))
        spots = axes.transLimits.transform(np.column_stack([x[0], y[0]]))
        named: list[int] = []
        # The search crowds around its answer, so a label that would cover another is left to the table.
        for n in sorted(range(len(levels)), key=lambda n: (not is_chosen[n], levels[n].defended)):
            if np.isfinite(spots[n]).all() and all((abs(spots[n] - spots[m]) > (0.13, 0.05)).any() for m in named):
                named.append(n)
                strength = levels[n].strength
                label = "none" if not levels[n].defended else "" if strength is None else f"{strength:g}"
                axes.annotate(label, (x[0, n], y[0, n]), (6, 5), textcoords="offset points", fontsize=9)
        axes.set(xlabel=f"{title} (lower is more private)", ylabel="Utility")
        return data_url(axes)


def _limits(axes: Axes, ceiling: float | None, floor: float | None) -> None:
    for limit, draw in ((ceiling, axes.axvline), (floor, axes.axhline)):
        if limit is not None:
            draw(limit, color=COLOURS[2], linestyle="--", linewidth=1.2)
    axes.autoscale()
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    across = [left, right if ceiling is None else ceiling]
    axes.fill_between(across, bottom if floor is None else floor, top, color=COLOURS[2], alpha=0.09, linewidth=0)
    axes.set(xlim=(left, right), ylim=(bottom, top))
