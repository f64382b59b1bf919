"""Training on a declared mix.

Whatever the private mix was, the model then learns from the same number of records of each kind, drawn in the same way.
No record is repeated to fill a gap: a model fits repeated records differently, which would show how few there were.
"""

from dataclasses import dataclass

import numpy as np

from scanner import InputError, IntArray, Records
from scanner.toolkit.mixing import Mixer

from . import RebalanceOptions


@dataclass(frozen=True)
class Rebalance:
    options: RebalanceOptions

    def choose(self, records: Records, generator: np.random.Generator) -> IntArray:
        mix, size, rows = self.options.mix, self.options.size, np.arange(len(records))
        mixer = Mixer(records, list(mix))
        counts = mixer.counts(list(mix.values()), size)
        if lacking := mixer.shortages(rows, counts):
            raise InputError(
                f"rebalance: a size of {size:,} needs {lacking[0]} in a training set of {len(records):,}. "
                f"Lower defense.size to {int(size * mixer.coverage(rows, counts)):,} or less, or add such records."
            )
        return mixer.draw(rows, counts, generator)
