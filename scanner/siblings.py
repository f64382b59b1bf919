"""Shadow and reference models: drawn blind to the groups, trained once, shared by every probe."""

import logging
from collections.abc import Iterator

import numpy as np

from .arrays import BoolArray, FloatArray, IntArray
from .cache import train_cached
from .capabilities import Loss, Predicts, Trainable
from .contexts import References, Sibling, TrainingJob
from .errors import InputError
from .hashing import derive_seed
from .records import Records, concatenate

FEWEST_UNITS = 4
MOST_FOR_TUNING = 2000
AT_ONCE = 8
"""References that are in memory together. A forest can take hundreds of megabytes."""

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
        self._references: list[tuple[FloatArray, BoolArray]] = []
        self.kept = 0
        """How many of the first siblings a probe will ask for whole."""
        self.size = size
        self.doubts: list[str] = []

    def seconds(self, count: int) -> float:
        return count * self._blank.training_seconds(self.size)

    def moved(self, old: Records, new: Records) -> Siblings:
        """The same siblings, drawn from `new` if they were to be drawn from `old`."""
        if self._pool.digest != old.digest:
            return self
        moved = Siblings(self._blank, new, min(self.size, len(new) // 2), self._seed)
        moved.kept = self.kept
        return moved

    def first(self, count: int) -> list[Sibling]:
        self._trained += self._train(range(len(self._trained), count))
        return self._trained[:count]

    def references(self, count: int, records: Records) -> References:
        """The first `count` siblings' losses on the audited records, which are the same at every call."""
        self.first(min(count, self.kept))
        own_pool, classes = self._pool.digest == records.digest, self._pool.classes
        asked = records if own_pool else concatenate([records.with_classes(classes), self._pool[:MOST_FOR_TUNING]])
        while (start := len(self._references)) < count:
            stop = min(start + AT_ONCE, count)
            at_hand = self._trained[start:stop]
            for number, sibling in enumerate([*at_hand, *self._train(range(start + len(at_hand), stop))], start):
                seen = np.isin(np.arange(len(asked)), self._split(number)[0] + (0 if own_pool else len(records)))
                self._references.append((_losses(sibling.model, asked), seen))
        return References(*map(np.stack, zip(*self._references[:count], strict=True)))

    def _train(self, numbers: range) -> Iterator[Sibling]:
        if not numbers:
            return
        which = f"s {numbers[0] + 1} to {numbers[-1] + 1}" if len(numbers) > 1 else f" {numbers[0] + 1}"
        log.info("Training shadow model%s, on %d records.", which, self.size)
        splits = [self._split(number) for number in numbers]
        seeds = [derive_seed(self._seed, "sibling", number) for number in numbers]
        jobs = [TrainingJob(inside, seed) for (inside, _), seed in zip(splits, seeds, strict=True)]
        for number, (inside, outside), parameters in zip(
            numbers, splits, train_cached(self._blank, self._pool, jobs), strict=True
        ):
            sibling = Sibling(self._blank.with_parameters(parameters), self._pool[inside], self._pool[outside])
            if number < max(self.kept, 1):  # It costs a pass over the records, and the others are trained alike.
                self._examine(sibling)
            yield sibling

    def _split(self, number: int) -> tuple[IntArray, IntArray]:
        """Two disjoint sets of whole units. Siblings 2k and 2k + 1 swap them, so a record is in as often as out.

        The pairs go through one shuffle of the pool before the next is drawn, so that each record gets its turn.
        """
        units = self._pool.unit_ids
        sizes = np.bincount(units)
        shuffle, pair = divmod(number // 2, len(units) // (2 * self.size))
        order = np.random.default_rng(derive_seed(self._seed, "split", shuffle)).permutation(len(sizes))
        order = np.roll(order, -np.searchsorted(np.cumsum(sizes[order]), 2 * pair * self.size, side="right"))
        ends = np.cumsum(sizes[order])
        middle = min(int(np.searchsorted(ends, self.size)) + 1, len(order) - 1)
        stop = int(np.searchsorted(ends, ends[middle - 1] + self.size)) + 1
        first, second = (np.flatnonzero(np.isin(units, part)) for part in (order[:middle], order[middle:stop]))
        return (second, first) if number % 2 else (first, second)

    def _examine(self, sibling: Sibling) -> None:
        model, members = sibling.model, sibling.members
        if isinstance(model, Loss):
            _losses(model, members)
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


def _losses(model: Loss, records: Records) -> FloatArray:
    losses = np.asarray(model.loss(records), dtype=np.float64)
    if np.isnan(losses).any():
        raise BrokenSiblingError(
            "a shadow model's loss is NaN: its training diverged. Lower the learning rate under [shadow]."
        )
    return losses
