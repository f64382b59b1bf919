"""A visual prompt with its backbone: the object that probes question."""

import time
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

from . import formats
from .exporting import Foreign
from .gradients import record_gradients
from .label_maps import check_label_map, class_logits, frequency_map
from .options import INSETS, PromptOptions, Training
from .pipeline import Pipeline
from .training import GPU_COHORT, Trainer, initial_parameters

WEIGHT_SUFFIXES = (".safetensors", ".pth", ".pt", ".bin", ".tar", ".ckpt")
ANSWERS_KEPT = 4
TRIAL_STEPS = 4


@dataclass(frozen=True, eq=False, repr=False)
class VisualPrompt:
    options: PromptOptions
    """As given, apart from the backbone, which is a full name or a path from the current folder."""
    pipeline: Pipeline
    classes: tuple[str, ...]
    parameters: Arrays | None = None
    """`prompt` [3, cells], and a head, `label_map` or `linear`, which `label_maps` describes."""
    source: Mapping[str, str] = field(default_factory=dict)
    stated_utility: float | None = None
    foreign: Foreign | None = None
    """The layout of its file, if that is another project's."""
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
        if options.label_map != "linear":
            each = options.outputs_per_class if options.label_map == "frequency" else 1
            needed = _fixed_map(options, len(classes) * each)
            check_label_map(needed if each == 1 else needed.reshape(-1, each), len(classes), backbone.outputs)
        pipeline = Pipeline.of(backbone, options)
        return cls(options.model_copy(update={"backbone": str(source), "path": None}), pipeline, classes)

    def __repr__(self) -> str:
        return f"<VisualPrompt: {self.facts['prompt']}, for {self.facts['backbone']}>"

    def predict(self, records: Records) -> FloatArray:
        if records.digest not in self._answers:
            layout, tensors = self.pipeline.layout, self.pipeline.tensors(self._learnt)
            canvases = [self.pipeline.canvases(tensors["prompt"][None], [layout.place(n)]) for n in range(layout.views)]
            views = [
                _log_softmax(self.pipeline.answers(records.inputs, canvas, lambda found: class_logits(found, tensors)))
                for canvas in canvases
            ]
            if len(self._answers) == ANSWERS_KEPT:
                del self._answers[next(iter(self._answers))]
            self._answers[records.digest] = views[0] if len(views) == 1 else _log_softmax(logsumexp(views, axis=0))
        return self._answers[records.digest].copy()

    def loss(self, records: Records) -> FloatArray:
        return -self.predict(records)[np.arange(len(records)), records.with_classes(self.classes).y]

    def gradients(self, records: Records) -> Iterator[FloatArray]:
        """Of each record's own loss, as consecutive float32 batches of [records, parameters]."""
        return record_gradients(self.pipeline, self._learnt, records.with_classes(self.classes))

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
        if self.pipeline.inset:
            del stale["image_size"]
        for key in (key for changed, keys in stale.items() if changed in changes for key in keys):
            kept.pop(key, None)
        if context.records.classes != self.classes:
            del kept["classes"]
            kept["label_map"] = "first-n" if isinstance(kept["label_map"], tuple) else kept["label_map"]
        if "path" in changes:
            raise InputError("path: a shadow prompt is trained from scratch, so it has no file.")
        blank = self.untrained(context, PromptOptions.parse(scanner.merge(kept, changes), context.folder))
        return blank if changes else replace(blank, foreign=self.foreign)

    def training_seconds(self, size: int) -> float:
        training = self._training
        remaps = training.epochs // training.remap_epochs if training.remap_epochs else 0
        operations = self.pipeline.backbone.operations * size * (2 * training.epochs + remaps)
        return operations / self.pipeline.hardware.operations_per_second(self._dtype)

    def train(self, records: Records, jobs: Sequence[TrainingJob]) -> Iterator[Arrays]:
        records = records.with_classes(self.classes)
        return Trainer(self.pipeline, self._training, self._dtype).train(records, jobs, self._label_maps(records, jobs))

    def with_parameters(self, parameters: Arrays) -> Self:
        return replace(self, parameters=parameters)

    def initial(self, seed: int) -> Self:
        if self.options.label_map == "frequency":
            raise InputError('a "frequency" label map is chosen by the records, outside any step. Use another map.')
        label_map = None if self.options.label_map == "linear" else self.fixed_label_map()
        return self.with_parameters(initial_parameters(self.pipeline, seed, label_map, len(self.classes)))

    @property
    def placement(self) -> scanner.Placement:
        gpu, start_seconds = self.pipeline.hardware.is_gpu, self.pipeline.hardware.start_seconds
        return scanner.Placement(gpu, GPU_COHORT if gpu else 1, fills_machine=True, start_seconds=start_seconds)

    def trial_seconds(self, records: Records, size: int) -> float:
        training = self._training
        count = min(
            size, len(records), training.batch_size, 2 * self.pipeline.hardware.lanes * self.pipeline.micro_batch
        )
        records, seconds = records[:count].with_classes(self.classes), []
        jobs = [TrainingJob(np.arange(count), seed) for seed in range(self.placement.jobs_at_once)]
        label_maps = self._label_maps(records, jobs)
        for epochs in (1, TRIAL_STEPS):  # The first warms up.
            trainer = Trainer(self.pipeline, training.model_copy(update={"epochs": epochs}), self._dtype)
            started = time.perf_counter()
            list(trainer.train(records, jobs, label_maps))
            seconds.append((time.perf_counter() - started) / (epochs * count * len(jobs)))
        return min(seconds) * size * training.epochs

    @property
    def released(self) -> Arrays:
        return {name: self._learnt[name] for name in ("prompt", "linear") if name in self._learnt}

    def with_released(self, values: Arrays) -> Self:
        values = {name: value.astype(np.float32) for name, value in values.items()}
        return replace(self, parameters=self._learnt | values, source={}, stated_utility=None)

    @property
    def picture(self) -> FloatArray:
        prompt = self.pipeline.tensors(self._learnt)["prompt"]
        return self.pipeline.canvases(prompt[None], [self.pipeline.layout.cells])[0].cpu().numpy()

    @property
    def suffix(self) -> str:
        return self.foreign.suffix if self.foreign else ".safetensors"

    def save(self, path: Path) -> None:
        """Another project's prompt keeps its layout, unless the name asks for ours."""
        layout = self.pipeline.layout
        if self.foreign and (self.foreign.is_safetensors or Path(path).suffix.lower() != ".safetensors"):
            self.foreign.write(Path(path), formats.picture(self._learnt["prompt"], layout), self._learnt)
        else:
            formats.write(Path(path), self._learnt, layout, self._settings, self.pipeline.backbone.digest)

    @property
    def unsaved_settings(self) -> Mapping[str, Any]:
        return {"training": self._settings["training"]} if self.foreign else {}

    @property
    def _learnt(self) -> Arrays:
        if self.parameters is None:
            raise InputError("this prompt is not trained yet.")
        return self.parameters

    @property
    def facts(self) -> Mapping[str, str]:
        options, training = self.options, self.options.training
        label_map = "given" if isinstance(options.label_map, tuple) else options.label_map
        inset = self.pipeline.inset
        extent = f"a frame around {inset.hole}" if inset else options.prompt_size
        return {
            **self.source,
            "backbone": self._settings["backbone"],
            "prompt": f"{options.template}, {extent} px, on images of {options.image_size} px",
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
    def _training(self) -> Training:
        training = self.options.training
        return training if self.options.label_map == "frequency" else training.model_copy(update={"remap_epochs": 0})

    @property
    def _dtype(self) -> torch.dtype:
        precision = self.options.training.precision
        half = self.pipeline.hardware.has_bfloat16 if precision == "auto" else precision == "bfloat16"
        return torch.bfloat16 if half else torch.float32

    def fixed_label_map(self) -> IntArray:
        """The label map, unless it has to be learnt from the training images."""
        return _fixed_map(self.options, len(self.classes))

    def _label_maps(self, records: Records, jobs: Sequence[TrainingJob]) -> list[IntArray] | None:
        if self.options.label_map == "linear":
            return None
        if self.options.label_map != "frequency":
            return [self.fixed_label_map()] * len(jobs)
        pipeline, used = self.pipeline, np.unique(np.concatenate([job.rows for job in jobs]))
        cells = pipeline.layout.cells
        canvas = pipeline.canvases(torch.zeros(1, 3, len(cells), device=pipeline.hardware.device), [cells])
        favourites = np.zeros(len(records), dtype=np.int64)
        favourites[used] = pipeline.answers(records.inputs[used], canvas, lambda outputs: outputs.argmax(dim=1))
        shape = (len(self.classes), pipeline.backbone.outputs, self.options.outputs_per_class)
        return [frequency_map(favourites[job.rows], records.y[job.rows], *shape) for job in jobs]


def backbone_source(backbone: str, folder: Path) -> str | Path:
    path = folder / Path(backbone).expanduser()
    if path.is_file():
        return path.absolute()
    if backbone.lower().endswith(WEIGHT_SUFFIXES):
        raise InputError(f"{path} does not exist.")
    return full_name(backbone)


def _fixed_map(options: PromptOptions, count: int) -> IntArray:
    return np.array(options.label_map if isinstance(options.label_map, tuple) else range(count), dtype=np.int64)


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
    if options.template != "autovp" and (options.zoom != 1 or not options.antialias):
        faults.append(f'zoom and antialias are only for the template "autovp", and this is "{options.template}".')
    if options.template in INSETS:
        if options.resize is None or options.resize > options.image_size:
            faults.append(f"resize is the side of the image in its frame. Set it to {options.image_size} or less.")
        return faults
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
