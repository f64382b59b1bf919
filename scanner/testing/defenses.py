"""The conformance check for defences."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.random import default_rng
from scipy import stats

from ..contract.arrays import Arrays
from ..contract.capabilities import Released, Trainable
from ..contract.defenses import ChangesRecords, ChangesRelease, ChangesTraining, Tunable
from ..contract.records import Records
from ..contract.registry import plugins
from ..contract.specs import DefenseSpec
from .narrowing import narrowed
from .rules import checking, close, require, same
from .samples import toy_records
from .targets import check_training
from .toys import ToyClassifier, fitted

RECORDS = 400
DRAWS = 3


def check_defense(
    name: str, options: Mapping[str, Any] | None = None, *, target: Any = None, records: Records | None = None
) -> None:
    """Check an installed defence, on a target that has only the capabilities that its spec declares.

    By default that is the toy classifier. Otherwise pass an untrained `target` with a loss, and its `records`.
    """
    table = {"kind": name, **(options or {})}
    spec, settings = plugins().configured(DefenseSpec, table)
    blank = ToyClassifier() if target is None else target
    records = toy_records(RECORDS) if records is None else records
    members, defense = records[: len(records) // 2], spec.load()(settings)
    undefended = fitted(blank, members)

    def at(strength: float) -> Any:
        return spec.load()(plugins().configured(DefenseSpec, table | {str(spec.strength): strength})[1])

    def leak(defense: Any, seed: int) -> float:
        """The loss attack's AUC."""
        own = members[defense.choose(members, default_rng(seed))] if isinstance(defense, ChangesRecords) else members
        model = fitted(defense.trainer(blank) if isinstance(defense, ChangesTraining) else blank, own, seed)
        if isinstance(defense, ChangesRelease):
            model = model.with_released(defense.release(model.released, default_rng(seed)))
        seen, unseen = np.split(model.loss(records), [len(members)])
        require(not np.isnan(seen).any(), "the defended model's loss is NaN.")
        return float(stats.mannwhitneyu(unseen, seen).statistic / len(seen) / len(unseen))

    with checking(f'defence "{name}"'):
        require(
            isinstance(defense, ChangesRecords | ChangesTraining | ChangesRelease),
            "it changes nothing: it has none of `choose`, `trainer` and `release`.",
        )
        if isinstance(defense, ChangesRecords):
            _check_choice(defense, members)
        if isinstance(defense, ChangesRelease):
            require(Released in spec.needs, "it has `release`, so its spec's `needs` must hold Released.")
            _check_release(defense, undefended.released, fitted(blank, records[len(members) :]).released)
        if isinstance(defense, ChangesTraining):
            trainer = defense.trainer(blank)
            require(isinstance(trainer, Trainable), "`trainer` must give a Trainable.")
            require(trainer.identity is None or trainer.identity != blank.identity, _STALE)
            check_training(trainer, records)
            fitted(defense.trainer(narrowed(blank, [*spec.needs, Trainable])), members)
        if spec.strength is not None:
            require(isinstance(defense, Tunable), "its spec names a `strength`, so it needs `strengths`.")
            field = spec.options.model_fields.get(spec.strength)
            require(
                field and not field.is_required(), f'its strength "{spec.strength}" must be an option with a default.'
            )
            strengths = list(defense.strengths(narrowed(undefended, spec.needs)))
            require(len(strengths) > 1 and np.isfinite(strengths).all(), "`strengths` must be two or more numbers.")
            weakest, strongest = at(strengths[0]), at(strengths[-1])
            if isinstance(defense, ChangesTraining):
                one, other = (each.trainer(blank).identity for each in (weakest, strongest))
                require(one is None or one != other, _STALE)
            require(
                sum(leak(strongest, seed) - leak(weakest, seed) for seed in range(DRAWS)) < 0,
                "its last strength leaks no less than its first. `strengths` must come weakest first.",
            )


_STALE = "its trainer's `identity` must cover the defence and its options, or the cache gives back another model."
_SEEDED = "`{}` gives two results for one generator. Draw all randomness from it."


def _check_choice(defense: ChangesRecords, records: Records) -> None:
    rows, again = (np.asarray(defense.choose(records, default_rng(0))) for _ in range(2))
    require(
        rows.ndim == 1 and rows.dtype.kind in "iu" and len(rows) and 0 <= rows.min() <= rows.max() < len(records),
        "`choose` must give row numbers of the records that it got.",
    )
    require(np.array_equal(rows, again), _SEEDED.format("choose"))


def _check_release(defense: ChangesRelease, values: Arrays, others: Arrays) -> None:
    given = {name: array.copy() for name, array in values.items()}
    released = defense.release(given, default_rng(0))
    require(same(given, values), "`release` changed the values that it got. It must give new arrays.")
    require(
        [(name, array.shape) for name, array in released.items()] == [(name, a.shape) for name, a in values.items()],
        "`release` must keep the arrays' names, order and shapes.",
    )
    require(all(np.isfinite(array).all() for array in released.values()), "`release` gave NaN or infinity.")
    require(not same(released, values), "`release` changes nothing. Pass options that turn it on.")
    require(same(released, defense.release(given, default_rng(0))), _SEEDED.format("release"))
    second = defense.release(others, default_rng(1))
    require(
        not all(close(released[name] - values[name], second[name] - others[name]) for name in values),
        "`release` adds the same noise whatever its generator, so anyone could subtract it.",
    )
