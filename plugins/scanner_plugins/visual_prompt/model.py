"""A visual prompt with its backbone: the object that probes question."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from scipy.special import logsumexp

import scanner
from scanner import Arrays, FloatArray, InputError, IntArray, Records, TargetContext, TrainingJob
from scanner.toolkit.backbones import full_name, load_backbone
from scanner.toolkit.hardware import Hardware

from . import formats
from .gradients import record_gradients
from .label_maps import frequency_map
from .options import PromptOptions
from .pipeline import Pipeline
from .templates import Layout
from .training import Trainer

WEIGHT_SUFFIXES = (".safetensors", ".pth", ".pt", ".bin", ".tar", ".ckpt")
ANSWERS_KEPT = 4


@dataclass(frozen=True, eq=False, repr=False)
class VisualPrompt:
    options: PromptOptions
    """As given, apart from the backbone, which is a full name or a path from the current folder."""
    pipeline: Pipeline
    classes: tuple[str, ...]
    parameters: Arrays | None = None
    """`prompt` [3, cells], and `label_map`: the backbone's output for each class."""
    source: Mapping[str, str] = field(default_factory=dict)
    stated_utility: float | None = None
    _answers: dict[str, FloatArray] = field(default_factory=dict, init=False)

    @classmethod
    def untrained(cls, context: TargetContext, options: PromptOptions) -> Self:
        faults = _faults(options, context.records)
        try:
            source = backbone_source(options.backbone, context.folder)
            if faults:
                raise InputError
            backbone = load_backbone(
                source, options.image_size, options.backbone_architecture, trust_code=context.trust_code
            )
        except InputError as error:
            raise InputError(*faults, *(f"backbone: {problem}" for problem in error.problems)) from None
        classes = _classes(options, context.records)
        check_label_map(
            options.label_map if isinstance(options.label_map, tuple) else range(len(classes)),
            classes,
            backbone.outputs,
        )
        layout = Layout(options.template, options.image_size, options.prompt_size)
        mean, std = options.mean or backbone.mean, options.std or backbone.std
        pipeline = Pipeline(
            backbone, layout, options.resize or options.image_size, mean, std, Hardware.find(options.device)
        )
        return cls(options.model_copy(update={"backbone": str(source), "path": None}), pipeline, classes)

    def __repr__(self) -> str:
        return f"<VisualPrompt: {self.facts['prompt']}, for {self.facts['backbone']}>"

    def predict(self, records: Records) -> FloatArray:
        if self.parameters is None:
            raise InputError("this prompt is not trained yet.")
        if records.digest not in self._answers:
            layout, prompt = self.pipeline.layout, torch.tensor(self.parameters["prompt"])[None]
            canvases = [layout.draw(prompt, [layout.place(view)]) for view in range(layout.views)]
            views = [
                _log_softmax(self.pipeline.logits(records.inputs, c, self.parameters["label_map"])) for c in canvases
            ]
            if len(self._answers) == ANSWERS_KEPT:
                del self._answers[next(iter(self._answers))]
            self._answers[records.digest] = views[0] if len(views) == 1 else _log_softmax(logsumexp(views, axis=0))
        return self._answers[records.digest].copy()

    def loss(self, records: Records) -> FloatArray:
        return -self.predict(records)[np.arange(len(records)), records.with_classes(self.classes).y]

    def gradients(self, records: Records) -> Iterator[FloatArray]:
        """Of each record's own loss, as consecutive float32 batches of [records, parameters]."""
        if self.parameters is None:
            raise InputError("this prompt is not trained yet.")
        return record_gradients(self.pipeline, self.parameters, records.with_classes(self.classes))

    @property
    def trained(self) -> bool:
        return self.parameters is not None

    @property
    def identity(self) -> str:
        settings = self._settings | {"backbone": self.pipeline.backbone.digest, "classes": len(self.classes)}
        machine = (str(self._dtype), self.pipeline.hardware.name, torch.__version__)
        return scanner.digest(settings, self.pipeline.backbone.layers, machine)

    def blank(self, context: TargetContext, changes: Mapping[str, Any]) -> Self:
        kept = self.options.model_dump(exclude_none=True) | {"classes": self.classes}
        stale = {"backbone": ("backbone_architecture", "mean", "std"), "image_size": ("resize",)}
        for key in (key for changed, keys in stale.items() if changed in changes for key in keys):
            kept.pop(key, None)
        if context.records.classes != self.classes:
            del kept["classes"]
            kept["label_map"] = "first-n" if isinstance(kept["label_map"], tuple) else kept["label_map"]
        if "path" in changes:
            raise InputError("path: a shadow prompt is trained from scratch, so it has no file.")
        return self.untrained(context, PromptOptions.parse(scanner.merge(kept, changes), context.folder))

    def training_seconds(self, size: int) -> float:
        operations = 2 * self.pipeline.backbone.operations * size * self.options.training.epochs
        return operations / self.pipeline.hardware.operations_per_second(self._dtype)

    def train(self, records: Records, jobs: Sequence[TrainingJob]) -> Iterator[Arrays]:
        records = records.with_classes(self.classes)
        return Trainer(self.pipeline, self.options.training, self._dtype).train(
            records, jobs, self._label_maps(records, jobs)
        )

    def with_parameters(self, parameters: Arrays) -> Self:
        return replace(self, parameters=parameters)

    def save(self, path: Path) -> None:
        if self.parameters is None:
            raise InputError("this prompt is not trained yet.")
        formats.write(Path(path), self.parameters, self.pipeline.layout, self._settings, self.pipeline.backbone.digest)

    @property
    def facts(self) -> Mapping[str, str]:
        options, training = self.options, self.options.training
        label_map = "given" if isinstance(options.label_map, tuple) else options.label_map
        return {
            **self.source,
            "backbone": self._settings["backbone"],
            "prompt": f"{options.template}, {options.prompt_size} px, on images of {options.image_size} px",
            "classes": f"{len(self.classes)}, label map {label_map}",
            "training": f"{training.epochs} epochs of {training.optimizer} at {training.peak_rate:g}",
        }

    @property
    def _settings(self) -> dict[str, Any]:
        """All that it takes to apply the prompt and to train another, with no default left open and no local path."""
        pipeline = self.pipeline
        settings = self.options.model_dump(
            mode="json", exclude={"path": True, "device": True, "training": {"precision"}}
        )
        settings["training"]["learning_rate"] = self.options.training.peak_rate
        settings |= {"resize": pipeline.resize, "mean": pipeline.mean, "std": pipeline.std, "classes": self.classes}
        return settings | {"backbone": Path(self.options.backbone).name}

    @property
    def _dtype(self) -> torch.dtype:
        precision = self.options.training.precision
        half = self.pipeline.hardware.has_bfloat16 if precision == "auto" else precision == "bfloat16"
        return torch.bfloat16 if half else torch.float32

    def fixed_label_map(self) -> IntArray:
        """The label map, unless it has to be learnt from the training images."""
        given = self.options.label_map
        return np.array(given if isinstance(given, tuple) else range(len(self.classes)), dtype=np.int64)

    def _label_maps(self, records: Records, jobs: Sequence[TrainingJob]) -> list[IntArray]:
        if self.options.label_map != "frequency":
            return [self.fixed_label_map()] * len(jobs)
        size, used = self.options.image_size, np.unique(np.concatenate([job.rows for job in jobs]))
        favourites = np.zeros(len(records), dtype=np.int64)
        favourites[used] = self.pipeline.logits(records.inputs[used], torch.zeros(1, 3, size, size), None)
        shape = (len(self.classes), self.pipeline.backbone.outputs)
        return [frequency_map(favourites[job.rows], records.y[job.rows], *shape) for job in jobs]


def backbone_source(backbone: str, folder: Path) -> str | Path:
    path = folder / Path(backbone).expanduser()
    if path.is_file():
        return path.absolute()
    if backbone.lower().endswith(WEIGHT_SUFFIXES):
        raise InputError(f"{path} does not exist.")
    return full_name(backbone)


def check_label_map(outputs: Sequence[int], classes: Sequence[str], available: int) -> None:
    if len(outputs) != len(classes) or len(set(outputs)) != len(outputs):
        raise InputError(
            f"label_map: it must name {len(classes)} different outputs, one per class, and names {len(set(outputs))}."
        )
    if not 0 <= min(outputs) <= max(outputs) < available:
        raise InputError(
            f"label_map: the classes need output {max(outputs)}, and the backbone has only {available} outputs."
        )


def _faults(options: PromptOptions, records: Records) -> list[str]:
    faults = []
    if records.modality != "images":
        faults.append(
            f"a visual prompt needs images, and the records are numbers of shape {records.inputs.shape[1:]}. "
            "Give pixels in 0..255 or 0..1, as [n, height, width, channels]."
        )
    if len(_classes(options, records)) < 2:
        faults.append(
            "a visual prompt needs labels of two classes or more. If the records lack some, set target.classes."
        )
    if options.prompt_size * (2 if options.template == "padding" else 1) >= options.image_size:
        faults.append(
            f"prompt_size {options.prompt_size} would cover the whole of an image_size of {options.image_size}."
        )
    if options.resize is not None and options.resize < options.image_size:
        faults.append(
            f"resize {options.resize} is smaller than the image_size of {options.image_size} that is cropped from it."
        )
    return faults


def _classes(options: PromptOptions, records: Records) -> tuple[str, ...]:
    if isinstance(options.classes, int) and options.classes != len(records.classes):
        return tuple(map(str, range(options.classes)))
    return options.classes if isinstance(options.classes, tuple) else records.classes


def _log_softmax(logits: FloatArray) -> FloatArray:
    """With the top logit at 0, a probability of 1 - 1e-30 keeps its digits, and confident records do not tie."""
    shifted = logits.astype(np.float64) - logits.max(axis=1, keepdims=True)
    normalised: FloatArray = shifted - logsumexp(shifted, axis=1, keepdims=True)
    return normalised
