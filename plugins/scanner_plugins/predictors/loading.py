"""From `[target]` to a classifier or a regressor, with every mismatch that can be found without an endpoint."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import scanner
from scanner import InputError, Records, TargetContext
from scanner.toolkit.sources import Source
from scanner.toolkit.sources.opening import imported, open_source

from . import methods
from .feeding import Feed, feed_for
from .model import Predictor
from .options import ClassifierOptions, Form, PredictorOptions, TrainingOptions
from .saving import save, suffix_for
from .stand_ins import likeliest
from .tasks import Classes, Numbers, task_of
from .training import Blank, Learner, Method

TRIAL_RECORDS = 16
COMPARED_RECORDS = 2000
LARGEST_LOSS = 10


class Foreign(Predictor):
    """Someone else's model."""

    suffix: str
    save: Callable[[Path], None]
    """These two only for an estimator that the scan can copy."""

    def __init__(self, source: Source, feed: Feed, task: Classes | Numbers, blank: Blank) -> None:
        super().__init__(lambda records: _asked(source, feed, records), task, source.facts)
        self.blank = blank
        if source.endpoint:
            self.endpoint = source.endpoint


def load(context: TargetContext, options: PredictorOptions) -> Predictor:
    if not options.sources:
        if options.architecture is None:
            raise InputError("it has no model. Pass --target, or set path, url, python, or an architecture to train.")
        return _blanks(None, task_of(context.records, *_outputs(options)), options)(context, {})
    source = open_source(options, context, scores=True)
    if options.keep_spaces is None and any(column.padding for column in context.records.schema):
        return _with_or_without_spaces(context, options, source)
    return _foreign(context, options, source)


def _with_or_without_spaces(context: TargetContext, options: PredictorOptions, source: Source) -> Predictor:
    """An encoder that ignores unknown words takes " Private" and "Private" for different ones, and hides the leak."""
    if source.endpoint:
        raise InputError(
            "the table has a space after each separator, and the model may know its words with or without it. "
            "Set target.keep_spaces to true or false."
        )
    losses, faults = {}, []
    for keep in (False, True):
        try:
            target = _foreign(context, options.model_copy(update={"keep_spaces": keep}), source)
            losses[target] = target.loss(context.records[:COMPARED_RECORDS]).clip(max=LARGEST_LOSS).mean()
        except InputError as error:
            faults.append(error)
    if not losses:
        raise faults[0]
    return min(losses, key=losses.__getitem__)


def _foreign(context: TargetContext, options: PredictorOptions, source: Source) -> Predictor:
    records, (classes, form) = context.records, _outputs(options)
    feed = feed_for(source, records, options)
    if records.labels is not None and not (classes or source.classes or source.endpoint):
        # Its outputs may be more than the classes that the records happen to have.
        width = _asked(source, feed, records[:TRIAL_RECORDS])[0].size
        classes = tuple(range(width)) if width > len(records.classes) and records.classes[0].isdecimal() else ()
    task = task_of(records, classes or source.classes, form)
    target = Foreign(source, feed, task, _blanks(source, task, options))
    if methods.can_copy(source.model) and not (options.architecture or options.train):
        target.suffix, target.save = suffix_for(options.path), functools.partial(save, source.model)
    if not source.endpoint:
        target.loss(records[:TRIAL_RECORDS])
    return target


def _outputs(options: PredictorOptions) -> tuple[Sequence[object], Form]:
    return (options.classes or (), options.output) if isinstance(options, ClassifierOptions) else ((), "auto")


def _asked(source: Source, feed: Feed, records: Records) -> Any:
    try:
        if (outputs := source.call(feed(records))).shape[:1] != (len(records),):
            raise InputError(f"for {len(records):,} records the model gives outputs of shape {outputs.shape}.")
        return outputs
    except InputError:
        raise
    except Exception as error:  # The user's model may raise anything.
        raise InputError(f"the model fails on these records. {type(error).__name__}: {error!s:.400}") from error


def _blanks(source: Source | None, task: Classes | Numbers, options: PredictorOptions) -> Blank:
    def blank(context: TargetContext, changes: Mapping[str, Any]) -> Learner:
        kept = {key: getattr(options, key) for key in TrainingOptions.model_fields}
        another = {"architecture", "train"} & set(changes)  # Which then brings its own settings.
        training = TrainingOptions.parse(scanner.merge({} if another else kept, changes))
        records = context.records
        own = task_of(records, (), "auto") if isinstance(task, Classes) and records.classes != task.names else task
        if isinstance(own, Classes) and not (training.train and source and not source.classes):
            own = replace(own, outputs=len(own.names), form="logits")
        return Learner(_method(source, training, options, context), own, blank)

    return blank


def _method(
    source: Source | None, training: TrainingOptions, options: PredictorOptions, context: TargetContext
) -> Method:
    records, function = context.records, training.train
    if source and function:
        function = imported(function, "train", context) if isinstance(function, str) else function
        return methods.by_function(function, source, feed_for(source, records, options), records, options.device)
    if source and not training.architecture and methods.can_copy(source.model):
        copies = methods.copying(source, feed_for(source, records, options), records, training.parameters)
        return replace(copies, suffix=suffix_for(options.path))
    architecture = training.architecture or (likeliest(source) if source else options.architecture)
    assert architecture
    return replace(
        methods.built_in(architecture, records, training.parameters),
        stands_in=not training.architecture and bool(source),
    )
