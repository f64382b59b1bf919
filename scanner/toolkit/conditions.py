"""Conditions on a record's attributes, such as `age <= 30`. They are parsed, and never evaluated as code."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}
QUOTES = "'\"`\u2018\u2019\u201c\u201d"
TERM = rf"[{QUOTES}][^{QUOTES}]*[{QUOTES}]|[^<>=!{QUOTES}]+?"
CONDITION = re.compile(rf"({TERM})\s*({'|'.join(COMPARISONS)})\s*({TERM})")


@dataclass(frozen=True)
class Condition:
    column: str
    comparison: str
    value: str

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises `ValueError`, as the validator of an option should."""
        if len(text) > 500 or not (match := CONDITION.fullmatch(text.strip())):
            raise ValueError(f"{text!r:.80} is not a column, a comparison and a value, as in \"gender == 'male'\".")
        column, comparison, value = (part.strip().strip(QUOTES) for part in match.groups())
        condition = cls(column, comparison, value)
        if condition.is_order and condition.number is None:
            raise ValueError(f'"{text}": {comparison} needs a number.')
        return condition

    @property
    def is_order(self) -> bool:
        return self.comparison[0] in "<>"

    @property
    def number(self) -> float | None:
        try:
            return float(self.value)
        except ValueError:
            return None
