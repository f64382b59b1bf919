"""What every picture is drawn on. It ends as an SVG data URL: in an image, nothing that a name holds can run."""

import base64
import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from scanner import Estimate, FloatArray

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
GREY = "#667085"


def shortened(label: str, longest: int) -> str:
    """Without control characters too, which an SVG may not hold."""
    label = "".join(letter if letter.isprintable() else " " for letter in label)
    return label if len(label) <= longest else label[: longest - 1] + "…"


def spans(estimates: Sequence[Estimate]) -> FloatArray:
    """Three rows: the values, the lows and the highs. What was not measured is NaN, and is not drawn."""
    return np.array([(one.value, one.low, one.high) for one in estimates], dtype=float).T


@contextmanager
def canvas(width: float, height: float, *, left: float, bottom: float) -> Iterator[Axes]:
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser draws the text, with its own fonts.
        matplotlib.rcdefaults()
        matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "report", "text.parse_math": False})
        yield styled(Figure(figsize=(width, height)).add_axes((left, bottom, 0.96 - left, 0.97 - bottom)))


def styled(axes: Axes) -> Axes:
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(GREY)
    axes.tick_params(color=GREY, labelsize=9)
    axes.grid(color="#eaecf0")
    axes.set_axisbelow(True)
    return axes


def data_url(axes: Axes) -> str:
    svg = io.BytesIO()
    axes.figure.canvas.print_figure(svg, format="svg", metadata={"Date": None, "Creator": None})
    return encoded(svg.getvalue())


def encoded(svg: bytes) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
