"""The design of a property study: three disjoint pools, and the training set of every model."""

import functools
import itertools
import math

import numpy as np

from scanner import Design, DesignContext, Draw, InputError, IntArray, Records, derive_seed

from .mixing import Mixer
from .study_options import SIZE, StudyOptions

LARGEST_EVALUATION = 0.2


def mixed_conditions(context: DesignContext, options: StudyOptions) -> Design:
    """Every combination of the properties' values, equally often, as in the visual prompt paper."""
    properties = dict(options.properties)
    if SIZE not in properties:
        if context.size is None:
            raise InputError("properties: say how many records a training set has, as in size = 500.")
        properties[SIZE] = (context.size,)
    evaluation, for_shadows, for_held_out = _pools(context.population, options.evaluation, context.seed)
    attacker = context.shadow_data or context.population
    if context.shadow_data:
        others = context.population.fingerprints[np.concatenate([evaluation, for_held_out])]
        for_shadows = np.flatnonzero(~np.isin(attacker.fingerprints, others))
    shadows = _draws("shadows", attacker, for_shadows, options.shadows, properties, options, context.seed)
    held_out = _draws("held_out", context.population, for_held_out, options.held_out, properties, options, context.seed)
    varied = {key: values for key, values in properties.items() if len(values) > 1}
    return Design(varied, shadows, held_out, evaluation)


def _pools(population: Records, evaluation: int, seed: int) -> list[IntArray]:
    """Of whole units. They depend on neither the properties nor the number of models, so those can share a fleet."""
    units = population.unit_ids
    sizes = np.bincount(units)
    order = np.random.default_rng(derive_seed(seed, "pools")).permutation(len(sizes))
    first = min(evaluation, int(LARGEST_EVALUATION * len(units)))
    cuts = np.searchsorted(np.cumsum(sizes[order]), [first, (first + len(units)) // 2], side="right")
    pools: list[IntArray] = [np.flatnonzero(np.isin(units, part)) for part in np.split(order, cuts)]
    if not all(map(len, pools)):
        raise InputError(
            f"the population's {len(sizes):,} records or units cannot make three pools. Give a larger one."
        )
    return pools


def _draws(
    role: str,
    records: Records,
    pool: IntArray,
    count: int,
    properties: dict[str, tuple[float, ...]],
    options: StudyOptions,
    seed: int,
) -> list[Draw]:
    """At least `count`, in rounds of one for each combination. More of them leave the earlier ones as they are."""
    conditions = sorted(key for key in properties if key != SIZE)
    mixer, combinations = Mixer(records, conditions), []
    for places in itertools.product(*(range(len(values)) for values in properties.values())):
        own = {key: values[place] for (key, values), place in zip(properties.items(), places, strict=True)}
        counts = mixer.counts([own[key] for key in conditions], int(own[SIZE]))
        if lacking := mixer.shortages(pool, counts):
            raise InputError(
                f"the population is too small. A training set with {', '.join(f'{k}: {v:g}' for k, v in own.items())} "
                f"needs {lacking[0]} in the pool for {role} ({len(pool):,} of {len(records):,} records). "
                "Give a larger data.population, a smaller size, or shares nearer to the population's own."
            )
        combinations.append((dict(zip(properties, places, strict=True)), counts))
    length = int(max(properties[SIZE])) if options.equal_steps else 0

    def rows(counts: IntArray, own_seed: int) -> IntArray:
        drawn = mixer.draw(pool, counts, np.random.default_rng(own_seed))
        return np.resize(np.random.default_rng(own_seed).permutation(drawn), length) if length > len(drawn) else drawn

    draws = []
    for number in range(max(2, math.ceil(count / len(combinations)))):
        for values, counts in combinations:
            own_seed = derive_seed(seed, role, counts.tolist(), number)
            draws.append(Draw(functools.partial(rows, counts, own_seed), own_seed, values, number))
    return draws
