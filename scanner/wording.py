"""Numbers as people read them. The terminal and every reporter word them alike."""

from __future__ import annotations

import json
import math
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping

    from .contract.report import Estimate


def percent(fraction: float | None) -> str:
    if fraction is None:
        return "not measured"
    return f"{fraction:.1%}" if 0 < fraction < 0.0995 or 0.99 < fraction < 1 else f"{fraction:.0%}"


def interval(estimate: Estimate | None, *, digits: int | None = None) -> str:
    """A value and its 95% interval: as percentages, or as fractions to `digits` places."""
    if estimate is None or estimate.value is None or estimate.low is None or estimate.high is None:
        return (estimate and estimate.note) or "not measured"
    numbers = (estimate.value, estimate.low, estimate.high)
    value, low, high = (percent(number) if digits is None else f"{number:.{digits}f}" for number in numbers)
    return f"{value} ({low} to {high})"


def p_value(p: float | None) -> str:
    if p is None:
        return "no p-value"
    # This far out, the digits would show the approximation and not the data.
    return "p < 1e-12" if p < 1e-12 else f"p = {p:.2g}"


def settings(changes: Mapping[str, object]) -> str:
    """A point of a sweep."""
    return ", ".join(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in changes.items()) or "As given"


def visible(text: str) -> str:
    """With the characters that a terminal would obey spelt out, as JSON does. A name from a file may hold any."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: f"\\u{ord(found[0]):04x}", text)


def duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3_600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{max(2, seconds):.0f} seconds"


def round_up(count: int) -> int:
    """To two significant digits."""
    step: int = 10 ** max(0, len(str(count)) - 2)
    return math.ceil(count / step) * step
