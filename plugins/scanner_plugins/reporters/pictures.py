"""The pictures of one scan."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator, PercentFormatter

from scanner import Check, Estimate, Finding, FloatArray

from .canvas import COLOURS, GREY, canvas, data_url, encoded, shortened, spans, styled

MOST_COLUMNS = 10
LONGEST_LABEL = 36


def roc(findings: Sequence[Finding], non_members: int) -> str:
    """Log axes, because what matters is the corner where almost nobody is wrongly accused."""
    floor = min(0.1, 1 / non_members)
    with canvas(5.0, 3.9, left=0.15, bottom=0.13) as axes:
        axes.plot([floor, 1], [floor, 1], color=GREY, linestyle=":", linewidth=1.2, label="guessing")
        for finding, style in _lines(findings):
            fpr, tpr = (np.array(finding.plots["roc"][rate]) for rate in ("fpr", "tpr"))
            # A tie is a jump, and no threshold reaches the points between its ends.
            axes.step(fpr.clip(floor / 2), tpr.clip(floor / 2), where="post", linewidth=1.5, **style)
        axes.set(xscale="log", yscale="log", xlim=(floor, 1), ylim=(floor, 1.05))
        axes.set(xlabel="Non-members wrongly accused", ylabel=f"{findings[0].group.capitalize()} found")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:g}%"))
            axis.set_minor_locator(NullLocator())
        axes.legend(loc="lower right", edgecolor="none", fontsize=8.5, handlelength=1.4, labelspacing=0.3)
        return data_url(axes)


def by_attack(findings: Sequence[Finding]) -> dict[str, list[Finding]]:
    """Each attack's naive finding, with its adaptive one if it has one."""
    pairs: dict[str, list[Finding]] = {}
    for finding in findings:
        pairs.setdefault(finding.model_copy(update={"attacker": "naive"}).name, []).append(finding)
    return pairs


def _lines(findings: Sequence[Finding]) -> Iterator[tuple[Finding, dict[str, Any]]]:
    """A colour for each attack, dashed for its adaptive attacker. With too few colours, each probe's best."""
    pairs = list(by_attack(findings).items())
    if len(pairs) > len(COLOURS):
        pairs.sort(key=lambda pair: -max(one.metrics.get("auc", Estimate()).value or 0 for one in pair[1]))
        probes = dict.fromkeys(own[0].probe for _, own in pairs)
        pairs = [next(pair for pair in pairs if pair[1][0].probe == probe) for probe in probes]
    for index, (name, own) in enumerate(pairs):
        for finding in own:
            style = "--" if finding.attacker == "adaptive" else "-" if index < len(COLOURS) else "-."
            label = shortened(name.removeprefix("membership."), LONGEST_LABEL) if finding is own[0] else None
            yield finding, {"color": COLOURS[index % len(COLOURS)], "linestyle": style, "label": label}


def histogram(finding: Finding, *, small: bool = False) -> str:
    data = finding.plots["histogram"]
    with canvas(5.0, 2.6 if small else 3.9, left=0.13, bottom=0.19 if small else 0.13) as axes:
        for key, label, colour in (("non_members", "non-members", COLOURS[1]), ("tested", finding.group, COLOURS[0])):
            axes.stairs(data[key], data["edges"], fill=True, color=colour, alpha=0.5, label=label)
        axes.set(xlabel="The attack's score (higher: more like a member)", ylabel="Share of the group")
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.yaxis.set_major_locator(MaxNLocator(nbins=5, steps=[1, 2, 5, 10]))
        axes.legend(loc="best", frameon=False, fontsize=9)
        return data_url(axes)


def gains(findings: Sequence[Finding], share: float) -> str:
    with canvas(5.0, 3.9, left=0.15, bottom=0.13) as axes:
        axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1.2, label="guessing")
        axes.plot([0, share, 1], [0, 1, 1], color=GREY, linewidth=0.8, label="perfect")
        for finding, style in _lines(findings):
            curve = finding.plots["gains"]
            axes.plot(curve["examined"], curve["found"], linewidth=1.5, **style)
        axes.set(
            xlabel="Records examined, from the top of the ranking", ylabel=f"{findings[0].group.capitalize()} found"
        )
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.legend(loc="lower right", frameon=False, fontsize=8.5, handlelength=1.4, labelspacing=0.3)
        return data_url(axes)


def group_map(check: Check) -> str:
    x, y, tested = (np.array(check.plots["map"][name]) for name in ("x", "y", "tested"))
    with canvas(5.0, 3.9, left=0.02, bottom=0.1) as axes:
        for side, label, colour, marker in ((0, "non-members", COLOURS[1], "o"), (1, check.group, COLOURS[0], "^")):
            axes.scatter(
                x[tested == side], y[tested == side], s=16, c=colour, marker=marker, alpha=0.7, lw=0, label=label
            )
        axes.set_axis_off()
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2, frameon=False, fontsize=9)
        return data_url(axes)


def overlay(original: FloatArray, output: FloatArray, scale: FloatArray) -> str:
    """The columns one above the other, each in its own standard deviations. Plain SVG, as there may be hundreds."""
    pair = np.stack([original, output]).reshape(2, -1, len(scale)) * scale
    if pair.shape[1] == 1:
        pair = pair.swapaxes(1, 2)
    heights = (pair[0].mean(axis=0) - pair + 2.5 * np.arange(pair.shape[2]))[:, :, :MOST_COLUMNS]
    heights = 4 + 112 * (heights - heights.min()) / max(np.ptp(heights), 1e-9)
    across = np.linspace(2, 148, heights.shape[1])
    lines = [
        f'<polyline {style} points="{" ".join(map("{:.0f},{:.1f}".format, across, column, strict=True))}"/>'
        for side, style in zip(heights, ('stroke="#b9c0cc" stroke-width="3"', f'stroke="{COLOURS[0]}"'), strict=True)
        for column in side.T
    ]
    return encoded(
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 150 120" fill="none">{"".join(lines)}</svg>'.encode()
    )


def bars(labels: Sequence[str], estimates: Sequence[Estimate], title: str) -> str:
    values, lows, highs = spans(estimates)
    height = 0.8 + 0.55 * len(labels)
    with canvas(5.0, height, left=0.03, bottom=0.5 / height) as axes:
        places = -np.arange(len(labels))
        axes.barh(places, values, 0.35, xerr=[values - lows, highs - values], color=COLOURS[5], ecolor=GREY)
        for place, label in zip(places, labels, strict=True):
            axes.annotate(shortened(label, 80), (0, place + 0.25), (4, 0), textcoords="offset points", fontsize=8)
        axes.set(yticks=[], xlabel=title, ylim=(0.6 - len(labels), 0.7))
        return data_url(axes)


def dots(labels: Sequence[str], panels: Mapping[str, tuple[Sequence[Estimate | None], float]]) -> str:
    """A row for each label, and a panel for each measure with its estimates and what guessing gets."""
    labels = [shortened(label, LONGEST_LABEL) for label in labels]
    height, left = 0.75 + 0.25 * len(labels), 0.29
    with canvas(9.0, height, left=left, bottom=0.5 / height) as first:
        places, width = -np.arange(len(labels)), (0.98 - left) / len(panels)
        for index, (title, (estimates, guessing)) in enumerate(panels.items()):
            box = (left + index * width, 0.5 / height, width - 0.04, 1 - 0.6 / height)
            axes = styled(first.figure.add_axes(box)) if index else first
            axes.set_position(box)
            values, lows, highs = spans([one or Estimate() for one in estimates])
            axes.axvline(guessing, color=GREY, linestyle=":", linewidth=1.2)
            axes.errorbar(values, places, xerr=[values - lows, highs - values], fmt="o", ms=5, color=COLOURS[index])
            axes.set_yticks(places, [""] * len(labels) if index else labels)
            axes.set(xlabel=title, ylim=(0.4 - len(labels), 0.6))
            axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:g}%"))
        return data_url(first)
