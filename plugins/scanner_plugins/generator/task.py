"""What a generator is asked to do, and the scale on which its errors are measured."""

import math
from dataclasses import dataclass
from typing import Self

from scanner import FloatArray, Records
from scanner.toolkit.scales import column_weights

Shape = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Task:
    key_shape: Shape
    constant: FloatArray
    """The mean value: the best answer that ignores the key."""
    weights: FloatArray
    has_keys: bool

    @classmethod
    def of(cls, records: Records, key_shape: Shape) -> Self:
        return cls(key_shape, records.inputs.mean(axis=0), column_weights(records.inputs), records.keys is not None)

    @property
    def value_shape(self) -> Shape:
        return self.constant.shape


def same_layout(one: Shape, other: Shape) -> bool:
    """Equal but for being flat, or for axes of length one. Another shape of that size has its axes in another order."""
    fewer, more = sorted(([length for length in shape if length != 1] for shape in (one, other)), key=len)
    return fewer in (more, [math.prod(more)])
