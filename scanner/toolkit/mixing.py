"""Training sets with given shares of several properties (Equation 2 of the visual prompt paper)."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from scanner import BoolArray, FloatArray, InputError, IntArray, Records, abridge, suggest

from .conditions import COMPARISONS, Condition

FITTING_ROUNDS = 200


def meets(records: Records, text: str) -> BoolArray:
    """Which records meet a condition. Letter case and outer spaces do not count, and an empty cell meets none."""
    condition = Condition.parse(text)
    columns = {name.casefold(): column for name, column in records.attributes.items()}
    if condition.column.casefold() not in columns:
        raise InputError(f'there is no column "{condition.column}". {suggest(condition.column, records.attributes)}')
    codes, values = pd.factorize(columns[condition.column.casefold()])
    words = pd.Series([value.decode() if isinstance(value, bytes) else str(value) for value in values], dtype=object)
    words, compare = words.map(str.strip).map(str.casefold), COMPARISONS[condition.comparison]
    if condition.number is None:
        met, known = compare(words, condition.value.strip().casefold()), words != ""
    else:
        numbers = pd.to_numeric(words.replace({"true": "1", "false": "0"}).str.replace(",", "."), errors="coerce")
        met, known = compare(numbers, condition.number), numbers.notna()
    return np.append(met & known, False)[codes]


class Mixer:
    """Each record lies in one cell: the combination of conditions that it meets."""

    def __init__(self, records: Records, conditions: Sequence[str]) -> None:
        self.conditions = list(conditions)
        met = np.array([meets(records, text) for text in conditions], dtype=bool).reshape(-1, len(records))
        for text, own in zip(conditions, met, strict=True):
            if own.all() or not own.any():
                column = Condition.parse(text).column.casefold()
                values = next(values for name, values in records.attributes.items() if name.casefold() == column)
                seen = abridge(map(str, pd.unique(values)), 6)
                raise InputError(f'{"every" if own.any() else "no"} record meets "{text}". The column holds {seen}.')
        self._cells, self._cell_of = np.unique(met.T, axis=0, return_inverse=True)

    def counts(self, shares: Sequence[float], size: int) -> IntArray:
        """How many records to take from each cell. The conditions are independent, as far as the cells allow."""
        exact = self._proportions(shares) * size
        counts: IntArray = np.floor(exact + 1e-9).astype(np.int64)
        counts[np.argsort((counts - exact).round(6), kind="stable")[: size - counts.sum()]] += 1
        return counts

    def shortages(self, pool: IntArray, counts: IntArray) -> list[str]:
        there = np.bincount(self._cell_of[pool], minlength=len(counts))
        return [
            f"{needed:,} records{self._describe(cell)}, and there are {found:,}"
            for cell, needed, found in zip(self._cells, counts, there, strict=True)
            if needed > found
        ]

    def coverage(self, pool: IntArray, counts: IntArray) -> float:
        """The share of `counts` that the pool can give, in the same proportions."""
        return float((np.bincount(self._cell_of[pool], minlength=len(counts))[counts > 0] / counts[counts > 0]).min())

    def draw(self, pool: IntArray, counts: IntArray, generator: np.random.Generator) -> IntArray:
        """Without replacement."""
        cells = self._cell_of[pool]
        parts = [generator.permutation(pool[cells == cell])[:count] for cell, count in enumerate(counts)]
        return np.sort(np.concatenate(parts))

    def _proportions(self, shares: Sequence[float]) -> FloatArray:
        """By iterative proportional fitting. Where every combination occurs, it gives the products of the shares."""
        proportions = np.full(len(self._cells), 1 / len(self._cells))
        for _ in range(FITTING_ROUNDS):
            for met, share in zip(self._cells.T, shares, strict=True):
                for side, total in ((met, share), (~met, 1 - share)):
                    proportions[side] *= total / max(proportions[side].sum(), 1e-300)
            if np.abs(proportions @ self._cells - shares).sum() < 1e-12:
                break
        if not np.allclose(proportions @ self._cells, shares, atol=0.005):
            wanted = " and ".join(f'{s:.0%} with "{c}"' for c, s in zip(self.conditions, shares, strict=True))
            raise InputError(f"no mix of these records has {wanted}: the conditions exclude or imply each other.")
        return np.asarray(proportions / proportions.sum())

    def _describe(self, cell: BoolArray) -> str:
        parts = [f'{"with" if met else "without"} "{text}"' for text, met in zip(self.conditions, cell, strict=True)]
        return " " * bool(parts) + " and ".join(parts)
