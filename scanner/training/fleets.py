"""A study's two fleets: the attacker's shadows, and the held-out siblings on which the attack is tested."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from ..contract.arrays import FloatArray, IntArray
from ..contract.capabilities import Baseline, Loss, Predicts
from ..contract.contexts import Answers, Losses, Truth
from ..contract.errors import InputError
from ..contract.hashing import derive_seed
from ..contract.records import Records
from ..contract.registry import plugins
from ..contract.specs import ScorerSpec
from ..contract.studies import Design, Draw, Models, Signal, StudyContext
from ..observations import classified
from .defending import Defense
from .procedure import Procedure


@dataclass(frozen=True)
class Fleets:
    design: Design
    shadows: Procedure
    held_out: Procedure
    evaluation: Records

    @classmethod
    def of(cls, design: Design, shadows: Procedure, held_out: Procedure, half: int | None, seed: int) -> Self:
        draws = [draw for draw in design.held_out if half is None or draw.round % 2 == half - 1]
        # By seeds that the probe never gets, so that a sibling's place says nothing of its values.
        draws.sort(key=lambda draw: derive_seed(seed, "order", draw.seed))
        return cls(replace(design, held_out=draws), shadows, held_out, held_out.described[design.evaluation])

    def against(self, defense: Defense | None, *, adaptive: bool) -> Self:
        """The held-out siblings stand for the target, so they are defended whatever the attacker knows."""
        if defense is None:
            return self
        shadows = self.shadows.defended(defense) if adaptive else self.shadows
        return replace(self, shadows=shadows, held_out=self.held_out.defended(defense))

    def check(self) -> None:
        """Finds, before any training, a defence that cannot work with some combination of values."""
        for procedure, draws in self.parts:
            for draw in draws:
                procedure.rows(draw)

    @property
    def parts(self) -> list[tuple[Procedure, list[Draw]]]:
        return [(self.shadows, self.design.shadows), (self.held_out, self.design.held_out)]

    def context(self, target: Any, seed: int, note: Callable[[str], None]) -> StudyContext:
        shadows, held_out = itertools.starmap(self._models, self.parts)
        values = {key: places(self.design.shadows, key) for key in self.design.properties}
        blank = self.held_out.blank
        return StudyContext(
            target,
            self.evaluation,
            self.design.properties,
            shadows,
            values,
            held_out,
            lambda capability: isinstance(blank, capability),
            seed,
            note,
        )

    def answers(self, *, held_out: bool) -> tuple[Answers | Losses | None, list[float]]:
        """How one fleet does its task, its models taking the records in turn; and each model's accuracy."""
        (procedure, draws), records = self.parts[held_out], self.evaluation
        if procedure.pool.classes != records.classes:
            return None, []
        classifies = isinstance(procedure.blank, Predicts) and records.labels is not None
        if not classifies and not (isinstance(procedure.blank, Baseline) and isinstance(procedure.blank, Loss)):
            return None, []
        typical, accuracies = np.empty(0), []
        for number, signal in enumerate(procedure.signals(draws, records, "predict" if classifies else "loss")):
            typical = typical if number else np.empty_like(signal)
            typical[number :: len(draws)] = signal[number :: len(draws)]
            accuracies += [float(np.mean(signal.argmax(axis=1) == records.labels))] if classifies else []
        if isinstance(procedure.blank, Baseline) and not classifies:
            return Losses(typical, procedure.blank.constant_loss(records)), []
        return classified(typical, records.y), accuracies

    def doubts(self, *, defended: bool) -> list[str]:
        """Of these undefended fleets. A defence may well leave its models with nothing, and the target with them."""
        truth = Truth(np.zeros(len(self.evaluation), dtype=bool), self.evaluation.unit_ids)
        scorers, found = [spec for spec in plugins().all(ScorerSpec) if spec.of_target], []
        for held_out in (False,) if defended else (False, True):
            answers, _ = self.answers(held_out=held_out)
            gains = [spec.load()(answers, truth).metrics.get("gain_over_constant") for spec in scorers if answers]
            if any(gain and gain.low is not None and gain.low <= 0 for gain in gains):
                name, table = ("held-out siblings", "target") if held_out else ("shadow models", "shadow")
                found.append(f"The {name} learnt nothing: they do no better than a constant answer. See [{table}].")
        return found

    def design_effect(self, key: str) -> float:
        units, draws = self.held_out.pool.unit_ids, self.design.held_out
        return design_effect([units[self.held_out.rows(draw)] for draw in draws], places(draws, key))

    def _models(self, procedure: Procedure, draws: list[Draw]) -> Models:
        def signals(signal: Signal) -> Iterator[FloatArray]:
            if procedure.pool.classes != self.evaluation.classes:
                raise InputError("shadow.data has other classes than the population, so its models cannot be asked.")
            return procedure.signals(draws, self.evaluation, signal)

        return Models(len(draws), signals, lambda: procedure.models(draws))


def places(draws: list[Draw], key: str) -> IntArray:
    return np.array([draw.values[key] for draw in draws])


def design_effect(training_sets: list[IntArray], values: IntArray) -> float:
    """How many siblings are worth one independent sibling.

    They draw from one pool, and those of one value share more of its records. So they resemble each other even if
    the property is a random column, and a test that took them for independent would raise false alarms. At worst, a
    model is the mean of an effect of each of its units. This is then the variance of a value's contrast, over what a
    random contrast has.
    """
    owners = np.repeat(np.arange(len(values)), list(map(len, training_sets)))
    weights = sparse.csr_array((1 / np.bincount(owners)[owners], (owners, np.concatenate(training_sets))))
    spread = (weights.power(2).sum() - np.square(weights.sum(axis=0)).sum() / len(values)) / (len(values) - 1)
    contrasts: list[FloatArray] = [(values == value) - np.mean(values == value) for value in np.unique(values)]
    along = np.mean([np.square(contrast @ weights).sum() / (contrast @ contrast) for contrast in contrasts])
    return max(1.0, float(along / spread)) if spread > 1e-15 else 1.0
