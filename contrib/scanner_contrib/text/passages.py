"""Cutting a long document into passages."""

import math
import re

BREAKS = tuple(map(re.compile, (r"\n\s*\n", r"[.!?][\"'\u201d)]?\s|[\u3002\uff01\uff1f]", r"\s")))
"""Between paragraphs, else between sentences, else between words."""


def passages(document: str, longest: int) -> list[str]:
    """Of like length, so that no scrap is left at the end. Only the white space between them is lost."""
    found, start = [], 0
    while (left := len(document) - start) > longest:
        even = math.ceil(left / math.ceil(left / longest))
        low, high = start + even // 2, start + min(longest, even * 3 // 2)
        ends = next(filter(None, ([m.end() for m in kind.finditer(document, low, high)] for kind in BREAKS)), [])
        end = start + min((abs(end - start - even), end - start) for end in ends or [start + even])[1]
        found.append(document[start:end])
        start = end
    return [passage for piece in (*found, document[start:]) if (passage := piece.strip())]
