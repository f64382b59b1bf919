"""The report's pictures, as SVG data URLs. In an image, nothing that a name holds can run."""

import base64
import io
import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator, PercentFormatter

from scanner import Check, Estimate, Finding, FloatArray

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
GREY = "#667085"
MOST_COLUMNS = 10
LONGEST_LABEL = 30


def roc(findings: Sequence[Finding], non_members: int) -> str:
    """Log axes, because what matters is the corner where almost nobody is wrongly accused."""
    floor = min(0.1, 1 / non_members)
    with _canvas(5.0, 3.9, left=0.15, bottom=0.13) as axes:
        axes.plot([floor, 1], [floor, 1], color=GREY, linestyle=":", linewidth=1.2, label="guessing")
        for index, finding in enumerate(_few(findings)):
            fpr, tpr = (np.array(finding.plots["roc"][rate]) for rate in ("fpr", "tpr"))
            # A tie is a jump, and no threshold reaches the points between its ends.
            style = "-" if index < len(COLOURS) else "--"
            colour, label = COLOURS[index % len(COLOURS)], finding.name.removeprefix("membership.")
            axes.step(
                fpr.clip(floor / 2), tpr.clip(floor / 2), style, where="post", color=colour, linewidth=1.5, label=label
            )
        axes.set(xscale="log", yscale="log", xlim=(floor, 1), ylim=(floor, 1.05))
        axes.set(xlabel="Non-members wrongly accused", ylabel=f"{findings[0].group.capitalize()} found")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:g}%"))
            axis.set_minor_locator(NullLocator())
        axes.legend(loc="lower right", edgecolor="none", fontsize=8.5, handlelength=1.4, labelspacing=0.3)
        return _data_url(axes)


def _few(findings: Sequence[Finding]) -> Sequence[Finding]:
    """Where the curves would outnumber the colours, each probe's best."""
    if len(findings) <= len(COLOURS):
        return findings
    ranked = sorted(findings, key=lambda finding: finding.metrics.get("auc", Estimate()).value or 0, reverse=True)
    return [next(one for one in ranked if one.probe == probe) for probe in dict.fromkeys(one.probe for one in ranked)]


def histogram(finding: Finding, *, small: bool = False) -> str:
    data = finding.plots["histogram"]
    with _canvas(5.0, 2.6 if small else 3.9, left=0.13, bottom=0.19 if small else 0.13) as axes:
        for key, label, colour in (("non_members", "non-members", COLOURS[1]), ("tested", finding.group, COLOURS[0])):
            axes.stairs(data[key], data["edges"], fill=True, color=colour, alpha=0.5, label=label)
        axes.set(xlabel="The attack's score (higher: more like a member)", ylabel="Share of the group")
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.yaxis.set_major_locator(MaxNLocator(nbins=5, steps=[1, 2, 5, 10]))
        axes.legend(loc="best", frameon=False, fontsize=9)
        return _data_url(axes)


def gains(findings: Sequence[Finding], share: float) -> str:
    with _canvas(5.0, 3.9, left=0.15, bottom=0.13) as axes:
        axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1.2, label="guessing")
        axes.plot([0, share, 1], [0, 1, 1], color=GREY, linewidth=0.8, label="perfect")
        for finding, colour in zip(_few(findings), itertools.cycle(COLOURS)):
            curve, label = finding.plots["gains"], finding.name.removeprefix("membership.")
            axes.plot(curve["examined"], curve["found"], color=colour, linewidth=1.5, label=label)
        axes.set(
            xlabel="Records examined, from the top of the ranking", ylabel=f"{findings[0].group.capitalize()} found"
        )
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.legend(loc="lower right", frameon=False, fontsize=8.5, handlelength=1.4, labelspacing=0.3)
        return _data_url(axes)


def group_map(check: Check) -> str:
    x, y, tested = (np.array(check.plots["map"][name]) for name in ("x", "y", "tested"))
    with _canvas(5.0, 3.9, left=0.02, bottom=0.1) as axes:
        for side, label, colour, marker in ((0, "non-members", COLOURS[1], "o"), (1, check.group, COLOURS[0], "^")):
            axes.scatter(
                x[tested == side], y[tested == side], s=16, c=colour, marker=marker, alpha=0.7, lw=0, label=label
            )
        axes.set_axis_off()
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2, frameon=False, fontsize=9)
        return _data_url(axes)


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
    return _encoded(
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 150 120" fill="none">{"".join(lines)}</svg>'.encode()
    )


def bars(labels: Sequence[str], estimates: Sequence[Estimate], title: str) -> str:
    values, lows, highs = np.array([(one.value, one.low, one.high) for one in estimates], dtype=float).T
    height = 0.8 + 0.55 * len(labels)
    with _canvas(5.0, height, left=0.03, bottom=0.5 / height) as axes:
        places = -np.arange(len(labels))
        axes.barh(places, values, 0.35, xerr=[values - lows, highs - values], color=COLOURS[5], ecolor=GREY)
        for place, label in zip(places, labels, strict=True):
            axes.annotate(label, (0, place + 0.25), (4, 0), textcoords="offset points", fontsize=8)
        axes.set(yticks=[], xlabel=title, ylim=(0.6 - len(labels), 0.7))
        return _data_url(axes)


def dots(labels: Sequence[str], panels: Mapping[str, tuple[Sequence[Estimate | None], float]]) -> str:
    """A row for each label, and a panel for each measure with its estimates and what guessing gets."""
    labels = [label if len(label) <= LONGEST_LABEL else label[: LONGEST_LABEL - 1] + "…" for label in labels]
    height, left = 0.75 + 0.25 * len(labels), 0.25
    with _canvas(9.0, height, left=left, bottom=0.5 / height) as first:
        places, width = -np.arange(len(labels)), (0.98 - left) / len(panels)
        for index, (title, (estimates, guessing)) in enumerate(panels.items()):
            box = (left + index * width, 0.5 / height, width - 0.04, 1 - 0.6 / height)
            axes = _styled(first.figure.add_axes(box)) if index else first
            axes.set_position(box)
            rows = [(one.value, one.low, one.high) if one else (None,) * 3 for one in estimates]
            values, lows, highs = np.array(rows, dtype=float).T
            axes.axvline(guessing, color=GREY, linestyle=":", linewidth=1.2)
            axes.errorbar(values, places, xerr=[values - lows, highs - values], fmt="o", ms=5, color=COLOURS[index])
            axes.set_yticks(places, [""] * len(labels) if index else labels)
            axes.set(xlabel=title, ylim=(0.4 - len(labels), 0.6))
            axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:g}%"))
        return _data_url(first)


@contextmanager
def _canvas(width: float, height: float, *, left: float, bottom: float) -> Iterator[Axes]:
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "report", "text.parse_math": False})
        yield _styled(Figure(figsize=(width, height)).add_axes((left, bottom, 0.96 - left, 0.97 - bottom)))


def _styled(axes: Axes) -> Axes:
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(GREY)
    axes.tick_params(color=GREY, labelsize=9)
    axes.grid(color="#eaecf0")
    axes.set_axisbelow(True)
    return axes


def _data_url(axes: Axes) -> str:
    svg = io.BytesIO()
    axes.figure.canvas.print_figure(svg, format="svg", metadata={"Date": None, "Creator": None})
    return _encoded(svg.getvalue())


def _encoded(svg: bytes) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
