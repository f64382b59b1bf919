"""Shadow and reference models: drawn blind to the groups, trained once, shared by every probe."""

import functools
import logging

import numpy as np

from ..contract.arrays import IntArray
from ..contract.capabilities import Loss, Predicts
from ..contract.contexts import References, Sibling
from ..contract.errors import InputError
from ..contract.hashing import derive_seed
from ..contract.records import Records, concatenate
from ..contract.studies import Draw
from .defending import Defense
from .procedure import Procedure, diverged

FEWEST_UNITS = 4
MOST_FOR_TUNING = 2000

log = logging.getLogger("scanner")


class Siblings:
    def __init__(self, procedure: Procedure, size: int, seed: int) -> None:
        pool = procedure.pool
        if size > len(pool) // 2:
            raise InputError(
                f"a shadow of {size:,} records needs as many again that it does not see, "
                f"and there are {len(pool):,} in all. Lower shadow.size, or give a larger data.population."
            )
        if len(pool) < 2:
            raise InputError("shadow models need at least two records to draw from, and there is one.")
        if pool.unit_ids.max() + 1 < FEWEST_UNITS:  # Such as one unbroken series. No test rests on siblings' units.
            pool = pool.but(units=None)
        self.procedure, self._pool, self._seed, self._units = procedure, pool, seed, pool.unit_ids
        self._trained: list[Sibling] = []
        self._references: References | None = None
        self._adaptive: Siblings | None = None
        self.size = size
        self.doubts: list[str] = []

    def seconds(self, count: int) -> float:
        return count * self.procedure.trainer.training_seconds(self.size)

    def defended(self, defense: Defense) -> Siblings:
        """The same draws, for an attacker who knows the defence."""
        self._adaptive = self._adaptive or Siblings(self.procedure.defended(defense), self.size, self._seed)
        return self._adaptive

    def moved(self, old: Records, new: Records) -> Siblings:
        """The same siblings, drawn from `new` if they were to be drawn from `old`."""
        if self._pool.digest != old.digest:
            return self
        return Siblings(self.procedure.on(new), min(self.size, len(new) // 2), self._seed)

    def first(self, count: int) -> list[Sibling]:
        if numbers := range(len(self._trained), count):
            self._announce(numbers)
            for number, model in zip(numbers, self.procedure.models([self._draw(n) for n in numbers]), strict=True):
                members, non_members = self._draw(number).rows(), self._split(number)[1]
                self._trained.append(Sibling(model, self._pool[members], self._pool[non_members]))
                self._examine(self._trained[-1])
        return self._trained[:count]

    def references(self, count: int, records: Records) -> References:
        """The first `count` siblings' losses on the audited records, which are the same at every call."""
        if self._references is None or len(self._references.losses) < count:
            self.first(1)  # To examine it. The others are trained alike.
            own_pool, classes = self._pool.digest == records.digest, self._pool.classes
            asked = records if own_pool else concatenate([records.with_classes(classes), self._pool[:MOST_FOR_TUNING]])
            draws, start = [self._draw(number) for number in range(count)], 0 if own_pool else len(records)
            self._announce(range(min(len(self._trained), count - 1), count))
            losses = np.stack(list(self.procedure.signals(draws, asked, "loss")))
            # As the attacker knows them: a defence that drops records does not say which.
            seen = np.stack([np.isin(np.arange(len(asked)), draw.rows() + start) for draw in draws])
            self._references = References(losses, seen)
        return References(self._references.losses[:count].copy(), self._references.seen[:count].copy())

    def check(self, count: int) -> None:
        """Finds, before any training, a draw that the defence refuses."""
        for number in range(count):
            self.procedure.rows(self._draw(number))

    def _announce(self, numbers: range) -> None:
        which = f"s {numbers[0] + 1} to {numbers[-1] + 1}" if len(numbers) > 1 else f" {numbers[0] + 1}"
        log.info("Preparing shadow model%s, of %d records.", which, self.size)

    def _draw(self, number: int) -> Draw:
        return Draw(functools.cache(lambda: self._split(number)[0]), derive_seed(self._seed, "sibling", number))

    def _split(self, number: int) -> tuple[IntArray, IntArray]:
        """Two disjoint sets of whole units. Siblings 2k and 2k + 1 swap them, so a record is in as often as out.

        The pairs go through one shuffle of the pool before the next is drawn, so that each record gets its turn.
        """
        units = self._units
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
        if isinstance(model, Loss) and np.isnan(model.loss(members)).any():
            raise diverged()
        # A defence may well leave a model with nothing, and the target with it.
        if isinstance(model, Predicts) and members.labels is not None and not (self.doubts or self.procedure.defense):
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
