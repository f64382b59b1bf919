"""Shadow and reference models: drawn blind to the groups, trained once, shared by every probe."""

import logging

import numpy as np

from .arrays import IntArray
from .cache import train_cached
from .capabilities import Loss, Predicts, Trainable
from .contexts import Sibling, TrainingJob
from .errors import InputError
from .hashing import derive_seed
from .records import Records

FEWEST_UNITS = 4

log = logging.getLogger("scanner")


class BrokenSiblingError(Exception):
    """A sibling diverged, so no probe can learn from it."""


class Siblings:
    def __init__(self, blank: Trainable, pool: Records, size: int, seed: int) -> None:
        if size > len(pool) // 2:
            raise InputError(
                f"a shadow of {size:,} records needs as many again that it does not see, "
                f"and there are {len(pool):,} in all. Lower shadow.size, or give a larger data.population."
            )
        if len(pool) < 2:
            raise InputError("shadow models need at least two records to draw from, and there is one.")
        if pool.unit_ids.max() + 1 < FEWEST_UNITS:  # Such as one unbroken series. No test rests on siblings' units.
            pool = pool.but(units=None)
        self._blank, self._pool, self._seed = blank, pool, seed
        self._trained: list[Sibling] = []
        self.size = size
        self.doubts: list[str] = []

    def seconds(self, count: int) -> float:
        return count * self._blank.training_seconds(self.size)

    def moved(self, old: Records, new: Records) -> "Siblings":
        """The same siblings, drawn from `new` if they were to be drawn from `old`."""
        if self._pool.digest != old.digest:
            return self
        return Siblings(self._blank, new, min(self.size, len(new) // 2), self._seed)

    def first(self, count: int) -> list[Sibling]:
        numbers = range(len(self._trained), count)
        if numbers:
            log.info("Training %d shadow model%s on %d records.", len(numbers), "s" * (len(numbers) > 1), self.size)
            splits = [self._split(number) for number in numbers]
            seeds = [derive_seed(self._seed, "sibling", number) for number in numbers]
            jobs = [TrainingJob(inside, seed) for (inside, _), seed in zip(splits, seeds, strict=True)]
            for (inside, outside), parameters in zip(splits, train_cached(self._blank, self._pool, jobs), strict=True):
                sibling = Sibling(self._blank.with_parameters(parameters), self._pool[inside], self._pool[outside])
                self._examine(sibling)
                self._trained.append(sibling)
        return self._trained[:count]

    def _split(self, number: int) -> tuple[IntArray, IntArray]:
        """Two disjoint sets of whole units. Siblings 2k and 2k + 1 swap them, so a record is in as often as out."""
        units = self._pool.unit_ids
        sizes = np.bincount(units)
        order = np.random.default_rng(derive_seed(self._seed, "split", number // 2)).permutation(len(sizes))
        ends = np.cumsum(sizes[order])
        middle = min(int(np.searchsorted(ends, self.size)) + 1, len(order) - 1)
        stop = int(np.searchsorted(ends, ends[middle - 1] + self.size)) + 1
        first, second = (np.flatnonzero(np.isin(units, part)) for part in (order[:middle], order[middle:stop]))
        return (second, first) if number % 2 else (first, second)

    def _examine(self, sibling: Sibling) -> None:
        model, members = sibling.model, sibling.members
        if isinstance(model, Loss) and np.isnan(model.loss(members)).any():
            raise BrokenSiblingError(
                "a shadow model's loss is NaN: its training diverged. Lower the learning rate under [shadow]."
            )
        if isinstance(model, Predicts) and members.labels is not None and not self.doubts:
            accuracy = (model.predict(members).argmax(axis=1) == members.labels).mean()
            constant = np.bincount(members.labels).max() / len(members)
            # A third of the way from a constant to perfect is never luck, however few the records.
            luck = min(2 * np.sqrt(constant * (1 - constant) / len(members)), (1 - constant) / 3)
            if accuracy <= constant + luck:
                self.doubts.append(
                    f"A shadow model learnt nothing: it gets {accuracy:.0%} of its own training records right, and a "
                    f"constant answer gets {constant:.0%}. The attacks that rest on it prove little. "
                    "Give it more epochs or another learning rate under [shadow]."
                )
