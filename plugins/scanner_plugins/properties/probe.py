"""The `property` probe."""

from collections.abc import Iterator

import numpy as np

from scanner import FloatArray, Guesses, InputError, Pictured, Predicts, Signal, StudyContext
from scanner.toolkit.mixing import meets
from scanner.toolkit.study_options import SIZE

from . import PropertyOptions
from .behaviour import Behaviour
from .inference import far_outside, probabilities

WITHHELD = (
    "No estimate is given for the target, as it lies far outside the shadows' range. Its training, its size or its "
    "mix is unlike theirs, or the population holds its training records."
)
STEPS = (
    "A larger training set also means more steps, and the attack on size may be reading those. "
    "Set equal_steps = true to find out."
)


def probe(context: StudyContext, options: PropertyOptions) -> Iterator[Guesses]:
    if "pixels" in options.attacks and not context.capabilities(Pictured):
        raise InputError('probes.property: the attack "pixels" is for visual prompts. Leave it out.')
    for attack in dict.fromkeys(options.attacks):
        found, is_far = _by_behaviour(context) if attack == "behaviour" else _by_pixels(context, options)
        for key, rows in found.items():
            held_out, target = np.split(rows, [context.held_out.count])
            remarks = [WITHHELD] * is_far + [STEPS] * (key == SIZE and not options.equal_steps)
            own = target[0] if len(target) and not is_far else None
            yield Guesses(key, held_out.argmax(axis=1), own, attack, remarks)


def _by_behaviour(context: StudyContext) -> tuple[dict[str, FloatArray], bool]:
    """For each property, the probabilities of each held-out sibling, then of any target."""
    records = context.evaluation
    signal: Signal = "predict" if context.capabilities(Predicts) and records.labels is not None else "loss"
    conditions = {key: meets(records, key) for key in context.properties if key != SIZE}
    behaviour = Behaviour(conditions, records.labels, len(records))
    shadows = np.array([behaviour.of(own) for own in context.shadows.signals(signal)])
    others = [behaviour.of(own) for own in context.held_out.signals(signal)]
    if context.target is not None:
        others.append(behaviour.of(np.asarray(getattr(context.target, signal)(records))))
    found = {}
    for key, values in context.properties.items():
        ranks, views = np.argsort(np.argsort(values)), behaviour.views(key, shadows.shape[1])
        found[key] = probabilities(shadows, ranks[context.shadow_values[key]], np.array(others), views)[:, ranks]
    return found, bool(far_outside(shadows, np.array(others))[context.held_out.count :].any())


def _by_pixels(context: StudyContext, options: PropertyOptions) -> tuple[dict[str, FloatArray], bool]:
    from .pixels import classify  # Only this attack needs torch.

    shadows = np.array([model.picture for model in context.shadows.each()])
    targets = [] if context.target is None else [context.target.picture]
    others = np.array([*(model.picture for model in context.held_out.each()), *targets])
    found = {
        key: classify(shadows, places, others, options, context.seed) for key, places in context.shadow_values.items()
    }
    spreads = (np.array([[picture.std()] for picture in pictures]) for pictures in (shadows, others))
    return found, bool(far_outside(*spreads)[context.held_out.count :].any())
