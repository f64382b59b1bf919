"""The report's pictures, as SVG data URLs. In an image, nothing that a name holds can run."""

import base64
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator, PercentFormatter

from scanner import Finding

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
GREY = "#667085"


def roc(findings: Sequence[Finding], non_members: int) -> str:
    """Log axes, because what matters is the corner where almost nobody is wrongly accused."""
    floor = min(0.1, 1 / non_members)
    with _canvas(5.0, 3.9, left=0.15, bottom=0.13) as axes:
        axes.plot([floor, 1], [floor, 1], color=GREY, linestyle=":", linewidth=1.2, label="guessing")
        for index, finding in enumerate(findings):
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
        axes.legend(loc="upper left", frameon=False, fontsize=8.5, handlelength=1.4, labelspacing=0.3)
        return _data_url(axes)


def histogram(finding: Finding, *, small: bool = False) -> str:
    data = finding.plots["histogram"]
    with _canvas(5.0, 2.6 if small else 3.9, left=0.13, bottom=0.19 if small else 0.13) as axes:
        for key, label, colour in (("non_members", "non-members", COLOURS[1]), ("tested", finding.group, COLOURS[0])):
            axes.stairs(data[key], data["edges"], fill=True, color=colour, alpha=0.5, label=label)
        axes.set(xlabel="The attack's score (higher: more like a member)", ylabel="Share of the group")
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.yaxis.set_major_locator(MaxNLocator(nbins=5, steps=[1, 2, 5, 10]))
        axes.legend(loc="upper left", frameon=False, fontsize=9)
        return _data_url(axes)


@contextmanager
def _canvas(width: float, height: float, *, left: float, bottom: float) -> Iterator[Axes]:
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "report", "text.parse_math": False})
        axes = Figure(figsize=(width, height)).add_axes((left, bottom, 0.96 - left, 0.97 - bottom))
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(GREY)
        axes.tick_params(color=GREY, labelsize=9)
        axes.grid(color="#eaecf0")
        axes.set_axisbelow(True)
        yield axes


def _data_url(axes: Axes) -> str:
    svg = io.BytesIO()
    axes.figure.canvas.print_figure(svg, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
