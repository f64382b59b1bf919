"""The three ways to train a predictor: as a copy of an estimator, as a built-in model, or by the user's function."""

import copy
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator

from scanner import Array, InputError, IntArray, Records
from scanner.toolkit.estimators import parts
from scanner.toolkit.sources import Source
from scanner.toolkit.sources.objects import from_object
from scanner.toolkit.tabular import design_matrix

from .costs import fitting_seconds
from .feeding import Feed
from .model import Ask
from .options import Architecture
from .stand_ins import stand_in
from .tasks import Classes, names_of
from .training import Method

THUMBNAIL = 16
FEW_IMAGES = 16

log = logging.getLogger("scanner")


@dataclass(frozen=True)
class Fitted:
    source: Source
    feed: Feed
    places: IntArray | None
    """Where the model declares its classes: the label of each, as it may have missed some."""
    lacks_classes: bool

    @classmethod
    def of(cls, model: Any, feed: Feed, records: Records, goals: Array, device: str = "cpu") -> Self:
        source = from_object(model, {}, device, scores=True)
        label_of = {} if records.labels is None else dict(zip(goals.tolist(), records.labels, strict=True))
        places = np.array([label_of[name] for name in source.classes]) if source.classes else None
        return cls(source, feed, places, len(label_of) < len(records.classes))

    @property
    def estimator(self) -> object:
        """None unless it could take the target's place. Where a class is missing, its labels are renumbered."""
        return None if self.feed is _plain_numbers or self.lacks_classes else self.source.model

    def __call__(self, records: Records) -> Array:
        outputs = self.source.call(self.feed(records))
        if self.places is None:
            return outputs
        own = Classes(names_of(self.source.classes), len(self.places), "auto")
        logs = np.full((len(records), len(records.classes)), -np.inf)
        logs[:, self.places] = own.log_probabilities(outputs) if len(self.places) > 1 else 0
        return logs


def can_copy(model: object) -> bool:
    """A frozen part would bring what it learnt from the members into every sibling."""
    return hasattr(model, "get_params") and not any(isinstance(part, FrozenEstimator) for part in parts(model))


def copying(source: Source, feed: Feed, records: Records, changes: Mapping[str, Any]) -> Method:
    """New estimators with the target's settings. After a search, those that it chose."""
    fitted = getattr(source.model, "best_estimator_", source.model)
    blank = _configured(clone(fitted), changes)
    if getattr(_last_step(blank), "early_stopping_rounds", None):  # XGBoost would want a validation set.
        _last_step(blank).set_params(early_stopping_rounds=None, n_estimators=_last_step(fitted).best_iteration + 1)
    method = _from_estimator(blank, feed, source.classes, records, lambda size: fitting_seconds(fitted, size, records))
    own, fallback = method.fit, built_in("forest", records, {}).fit

    def fit(records: Records, seed: int) -> Ask:
        try:
            return own(records, seed)
        except ValueError as error:  # Such as a class too rare in this half for its cross-validation.
            log.warning("A copy of the target could not be trained, so a forest stands in for it. %s", error)
            return fallback(records, seed)

    return method if changes else replace(method, fit=fit)


def built_in(architecture: Architecture, records: Records, changes: Mapping[str, Any]) -> Method:
    blank = _configured(stand_in(architecture, classifies=records.labels is not None), changes)
    return _from_estimator(blank, _plain_numbers, (), records, lambda size: fitting_seconds(blank, size, records))


def by_function(function: Callable[..., Any], source: Source, feed: Feed, like: Records, device: str) -> Method:
    def fit(records: Records, seed: int) -> Fitted:
        inputs, goals = feed(records), _goals(records, source.classes)
        if source.with_gradients:
            from .modules import trained_module  # Only a torch target needs torch.

            model = trained_module(function, inputs, goals, seed)
        else:
            model = function(inputs.copy(), goals.copy())
        if model is None or model is source.model:
            raise InputError("train: the function must build a new model, train it from scratch, and return it.")
        return Fitted.of(copy.deepcopy(model), feed, records, goals, device)

    def seconds(size: int) -> float:
        if source.with_gradients:
            from .modules import training_seconds

            return training_seconds(source, feed(like[:1]), size, device)
        return fitting_seconds(source.model, size, like)

    return Method(f"what {getattr(function, '__name__', 'train')} returns", fit, seconds, in_workers=False)


def _from_estimator(
    blank: Any, feed: Feed, classes: tuple[Any, ...], like: Records, seconds: Callable[[int], float]
) -> Method:
    def fit(records: Records, seed: int) -> Fitted:
        estimator, goals = clone(blank), _goals(records, classes)
        names = estimator.get_params()
        seeds = {name: seed % 2**31 for name in names if name.endswith("random_state")}
        estimator.set_params(**seeds, **{name: 1 for name in names if name.endswith("n_jobs")})
        if records.labels is not None and len(present := np.unique(records.labels)) < len(records.classes):
            estimator = estimator if len(present) > 1 else DummyClassifier()
            if not any(isinstance(names[name], dict) for name in names if name.endswith("class_weight")):
                goals = np.searchsorted(present, records.labels)  # XGBoost refuses a gap in the labels.
        return Fitted.of(estimator.fit(feed(records), goals), feed, records, goals)

    def settings() -> object:
        """The feed is known by what it makes of the records."""
        fed = feed(like[:FEW_IMAGES] if like.modality == "images" else like)
        if isinstance(fed, pd.DataFrame):
            fed = (pd.util.hash_pandas_object(fed).to_numpy(), list(fed.columns), list(map(str, fed.dtypes)))
        return blank, classes, fed

    return Method(type(_last_step(blank)).__name__, fit, seconds, in_workers=True, settings=settings)


def _goals(records: Records, classes: tuple[Any, ...]) -> Array:
    """Labels as the target's own training had them, since its settings may name them."""
    if records.responses is not None:
        return records.responses
    is_known = records.y.max() < len(classes) and names_of(classes) == records.classes[: len(classes)]
    return np.array(classes)[records.y] if is_known else records.y


def _plain_numbers(records: Records) -> Array:
    if records.modality != "images":
        return design_matrix(records)
    from .pictures import resized

    return (resized(records, THUMBNAIL, THUMBNAIL).flatten(1) / 255).numpy()


def _last_step(estimator: Any) -> Any:
    return estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator


def _configured(estimator: Any, changes: Mapping[str, Any]) -> Any:
    """A name may be the pipeline's own, or its last step's."""
    known = estimator.get_params()
    prefix = f"{estimator.steps[-1][0]}__" if hasattr(estimator, "steps") else ""
    try:
        return estimator.set_params(**{key if key in known else prefix + key: value for key, value in changes.items()})
    except ValueError as error:
        raise InputError(f"parameters: {error}") from None
