"""The conformance check for targets: each capability that one has must do what probes take it to."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_protocol_members

import cloudpickle
import numpy as np
from scipy.special import logsumexp

from ..contract.arrays import Array, Arrays, FloatArray
from ..contract.capabilities import (
    Generates,
    Imitable,
    Loss,
    Portable,
    Predicts,
    RecordGradients,
    Released,
    Saved,
    Trainable,
)
from ..contract.contexts import TargetContext, TrainingJob
from ..contract.records import Records
from ..contract.registry import plugins
from ..contract.specs import TargetSpec
from .rules import checking, close, ranks_first, require, same
from .toys import fitted

GRADIENT_RECORDS = 4
STEPS = (1e-1, 1e-2, 1e-3)


def check_target(target: Any, records: Records, options: Mapping[str, Any] | None = None) -> None:
    """Check a target, on a few dozen records. It is an object with capabilities, or an installed kind and `options`.

    One that is not trained yet is trained on half of the records, several times, so keep its training short.
    """
    with checking(f'target "{target if isinstance(target, str) else type(target).__name__}"'):
        if isinstance(target, str):
            spec, settings = plugins().configured(TargetSpec, {"kind": target, **(options or {})})
            target = spec.load()(TargetContext(records), settings)
        for capability in (Released, Trainable):
            members = get_protocol_members(capability)
            missing = sorted(members - set(dir(target)))
            require(
                not 0 < len(missing) < len(members) / 2,
                f"it is almost {capability.__name__}, and no plugin will take it so. It lacks {', '.join(missing)}.",
            )
        require(isinstance(target, Predicts | Loss | Generates), "it is none of Predicts, Loss and Generates.")
        if isinstance(target, Predicts):
            records = records.with_classes(target.classes)
        if isinstance(target, Trainable) and not target.trained:
            target = fitted(target, records[: len(records) // 2])
        _check_answers(target, records)
        if isinstance(target, Imitable):
            blank = target.blank(TargetContext(records), {})
            require(isinstance(blank, Trainable) and not blank.trained, "`blank` must give an untrained Trainable.")
            check_training(blank, records)
        if isinstance(target, Saved):
            with tempfile.TemporaryDirectory() as folder:
                target.save(path := Path(folder, f"model{target.suffix}"))
                require(path.exists(), "`save` wrote nothing at the path that it was given.")
        if isinstance(target, Released):
            _check_released(target, records)
        if isinstance(target, RecordGradients):
            _check_gradients(target, records[:GRADIENT_RECORDS])


def check_training(blank: Any, records: Records) -> None:
    """Also for the trainers of defences."""
    rows, others = np.array_split(np.arange(len(records)), 2)
    seconds = blank.training_seconds(len(rows))
    require(0 <= seconds < np.inf and seconds == blank.training_seconds(len(rows)), "`training_seconds` must not vary.")
    trained = list(blank.train(records, [TrainingJob(others, 1), TrainingJob(rows, 0)]))
    require(len(trained) == 2, f"`train` gave {len(trained)} models for 2 jobs.")
    other, model = map(blank.with_parameters, trained)
    require(model.trained and not blank.trained, "`with_parameters` must give a trained copy, and leave the blank.")
    fresh = model.blank(TargetContext(records), {})
    if isinstance(blank, Portable):
        blank = cloudpickle.loads(cloudpickle.dumps(blank))
    expected = _answers(model, records)
    require(
        _agree(expected, _answers(fitted(blank, records[rows]), records)),
        "a job gives another model when it is trained again alone. It must follow from its own rows and seed: "
        "a model that learns from other rows makes non-members look like members.",
    )
    require(not fresh.trained, "a trained model's `blank` must be untrained. Siblings start from scratch.")
    require(
        not (expected and _agree(expected, _answers(other, records))),
        "two jobs with different rows give the same model.",
    )
    if isinstance(model, Loss):
        gain = other.loss(records) - model.loss(records)
        require(
            not ranks_first(gain, np.isin(np.arange(len(records)), others)),
            "training on a record raises its loss. The loss must be lower for a better fit, and models in jobs' order.",
        )


def _answers(model: Any, records: Records) -> Arrays:
    """By method, each with a row per record. A model that samples has no one answer to a key."""
    answers: Arrays = {}
    if isinstance(model, Predicts):
        answers["predict"] = np.array(model.predict(records))
    if isinstance(model, Loss):
        answers["loss"] = np.array(model.loss(records))
    if isinstance(model, Generates) and records.keys is not None:
        draws = np.array(model.generate(records.keys.reshape(len(records), *model.key_shape)))
        require(draws.shape[1:] == records.inputs.shape, f"`generate` gave {draws.shape}, not [draws, keys, *value].")
        require(np.isfinite(draws).all(), "`generate` gave NaN or infinity.")
        return answers | {"generate": draws[0]} if len(draws) == 1 else {}
    return answers


def _agree(first: Arrays, second: Arrays) -> bool:
    return all(close(first[method], second[method]) for method in first)


def _check_answers(model: Any, records: Records) -> None:
    answers = _answers(model, records)
    if (losses := answers.get("loss")) is not None:
        require(losses.shape == (len(records),), f"`loss` gave {losses.shape} for {len(records)} records.")
        require(np.isfinite(losses).all(), "`loss` gave NaN or infinity.")
    if (log_p := answers.get("predict")) is not None:
        require(log_p.shape == (len(records), len(model.classes)), f"`predict` gave {log_p.shape}, not [n, classes].")
        require(
            np.allclose(logsumexp(log_p, axis=1), 0, atol=1e-3),
            "`predict` must give log-probabilities: not probabilities, logits or NaN.",
        )
        if losses is not None and records.labels is not None:
            chances = np.exp(log_p[np.arange(len(records)), records.labels])
            require(np.cov(losses, chances)[0, 1] <= 0, "`loss` must be lower where the label is more likely.")
    some = np.arange(len(records))[::-2]
    for method, answer in _answers(model, records[some]).items():
        require(
            close(answer, answers[method][some]),
            f"`{method}` answers differently when asked again, in another batch. Is it in training mode?",
        )


def _check_released(model: Any, records: Records) -> None:
    values, answers = {name: array.copy() for name, array in model.released.items()}, _answers(model, records)
    require(
        values and all(array.dtype.kind == "f" and np.isfinite(array).all() for array in values.values()),
        "`released` must be finite floats.",
    )
    noise = np.random.default_rng(0).normal(size=sum(array.size for array in values.values()))
    changed = _answers(_moved(model, noise), records)
    require(same(values, model.released), "`with_released` changed the original. It must give a copy.")
    require(not (answers and _agree(answers, changed)), "`with_released` ignores its values, so no defence can work.")
    require(_agree(answers, _answers(model.with_released(values), records)), "`with_released` must undo `released`.")


def _check_gradients(model: Any, records: Records) -> None:
    gradients = np.concatenate(list(model.gradients(records))).astype(np.float64)
    require(len(gradients) == len(records) and np.isfinite(gradients).all(), "`gradients` must be a finite row each.")
    if not (isinstance(model, Released) and isinstance(model, Loss)):
        return
    size = sum(array.size for array in model.released.values())
    require(gradients.shape[1] == size, f"`gradients` has {gradients.shape[1]} columns, and `released` {size} values.")
    direction = gradients.sum(axis=0) / np.linalg.norm(gradients.sum(axis=0))
    expected = gradients @ direction

    def error(step: float) -> float:
        up, down = (_moved(model, sign * step * direction).loss(records) for sign in (1, -1))
        return float(np.linalg.norm((up - down) / (2 * step) - expected) / np.linalg.norm(expected))

    # A long step meets the loss's curvature, and a short one its rounding. One of them must fit.
    require(
        any(error(step) < 0.1 for step in STEPS),
        "`gradients` is not the slope of each record's `loss`, in the order of `released`.",
    )


def _moved(model: Any, shift: FloatArray) -> Any:
    values: Arrays = model.released
    parts: list[Array] = np.split(shift, np.cumsum([array.size for array in values.values()])[:-1])
    pairs = zip(values.items(), parts, strict=True)
    return model.with_released({name: (old + part.reshape(old.shape)).astype(old.dtype) for (name, old), part in pairs})
