"""A causal language model. What is known of its origin decides which of three classes it gets."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

import scanner
from scanner import Arrays, FloatArray, InputError, Records, TargetContext, TrainingJob

from .capabilities import Tokens
from .decoder import Decoder
from .folders import adapter_config, base_of, folder_of, full_name, open_network, quietly, require_text
from .network import Network
from .options import ModelOptions, Training
from .tuning import Tuning


@dataclass(frozen=True, eq=False, repr=False)
class LanguageModel:
    network: Network
    options: ModelOptions

    stated_utility = None
    suffix = ""

    @property
    def decoder(self) -> Decoder:
        return self.network.decoder

    def tokens(self, records: Records) -> Sequence[Tokens]:
        return self.decoder.tokens(records)

    def loss(self, records: Records) -> FloatArray:
        return self.decoder.loss(records)

    def constant_loss(self, records: Records) -> FloatArray:
        """Of a model that ignores the context, and gives each token its share of these records."""
        encoded = self.network.encode(records.inputs.tolist())
        counts = np.bincount(np.concatenate(encoded))
        return np.array([np.log(counts.sum() / counts[own]).mean() for own in encoded])

    @property
    def facts(self) -> Mapping[str, str]:
        name = self.options.path or f"tuned from {Path(self.network.name).name}"
        size = self.network.module.num_parameters()
        return {"model": f"{Path(name).name}, {size:,} parameters", "digest": self.network.digest}

    @property
    def released(self) -> Arrays:
        return self.network.arrays

    def with_released(self, values: Arrays) -> Self:
        return replace(self, network=self.network.with_arrays(values))

    def save(self, path: Path) -> None:
        with quietly():
            self.network.module.save_pretrained(path)
            self.network.tokenizer.save_pretrained(path)


@dataclass(frozen=True)
class Reference:
    """Its loss is per token of the target, so that the two compare even where their tokenizers differ."""

    network: Network
    target: Network

    def loss(self, records: Records) -> FloatArray:
        totals = np.array([-own.log_probabilities.sum() for own in self.network.decoder.tokens(records)])
        losses: FloatArray = totals / [len(own) for own in self.target.encode(records.inputs.tolist())]
        return losses


@dataclass(frozen=True, eq=False, repr=False)
class ReferencedModel(LanguageModel):
    public: Network

    @property
    def reference(self) -> Reference:
        return Reference(self.public, self.network)

    @property
    def facts(self) -> Mapping[str, str]:
        return {**super().facts, "reference": Path(self.public.name).name}


@dataclass(frozen=True, eq=False, repr=False)
class TunableModel(ReferencedModel):
    tuning: Tuning
    trained: bool

    @property
    def facts(self) -> Mapping[str, str]:
        return {**super().facts, "training": self.tuning.summary}

    @property
    def identity(self) -> str:
        return self.tuning.identity

    @property
    def placement(self) -> scanner.Placement:
        return self.tuning.placement

    @property
    def unsaved_settings(self) -> Mapping[str, Any]:
        return {"base": self.tuning.base.name, "training": self.tuning.training.model_dump()}

    def blank(self, context: TargetContext, changes: Mapping[str, Any]) -> TunableModel:
        own = {**self.options.model_dump(exclude_none=True), **self.unsaved_settings}
        options = _shadow_options(ModelOptions.parse(own), changes)
        return _untuned(context, options, self.public)

    def training_seconds(self, size: int) -> float:
        return self.tuning.seconds(size, passes=3)

    def trial_seconds(self, records: Records, size: int) -> float:
        return self.tuning.trial_seconds(lambda tuning: replace(self, tuning=tuning), records, size)

    def train(self, records: Records, jobs: Sequence[TrainingJob]) -> Iterator[Arrays]:
        for job in jobs:
            module = copy.deepcopy(self.tuning.base.module).float().train().requires_grad_()
            network = replace(self.tuning.base, module=module)
            self.tuning.run(Decoder(network), dict(module.named_parameters()), records, job)
            yield network.arrays

    def with_parameters(self, parameters: Arrays) -> Self:
        return replace(self, network=self.tuning.base.with_arrays(parameters), trained=True)


def load(context: TargetContext, options: ModelOptions) -> LanguageModel:
    require_text(context)
    if options.path and (adapter := adapter_config(folder_of(full_name(options.path, context), context))):
        options = options.model_copy(update={"base": base_of(adapter, options.base)})
    if not (options.path or options.base):
        raise InputError("give its path, or the base model that the scan is to tune on the members.")
    network = open_network(options.path, context, options, options.base) if options.path else None
    try:
        shadow = _shadow_options(options, context.shadow)
        public = open_network(shadow.base, context, shadow) if shadow.base else None
    except InputError as error:
        raise InputError(*(f"its reference: {problem}" for problem in error.problems)) from None
    if network is None:
        assert public is not None
        return _untuned(context, options, public)
    if public is None:
        if shadow.training:
            raise InputError("shadow models need a model to start from. Set target.base, or a path under [shadow].")
        return LanguageModel(network, options)
    # Tuning language models is slow, so it waits to be asked. And no sibling may start from the target's weights.
    if shadow.training is None or public.digest == network.digest:
        return ReferencedModel(network, options, public)
    base = open_network(options.base, context, options) if options.base else public
    tuning = Tuning.of(base, options.training or shadow.training, context.records)
    return TunableModel(network, options, public, tuning, trained=True)


def _untuned(context: TargetContext, options: ModelOptions, public: Network) -> TunableModel:
    base = open_network(options.base or public.name, context, options)
    tuning = Tuning.of(base, options.training or Training(), context.records)
    return TunableModel(base, options, public, tuning, trained=False)


def _shadow_options(options: ModelOptions, changes: Mapping[str, Any]) -> ModelOptions:
    """A shadow's `path` is its base: a public model, which brings its own tokenizer."""
    kept = options.model_dump(exclude_none=True, exclude={"path"})
    changes = {"base" if key == "path" else key: value for key, value in changes.items()}
    if changes.get("base", options.base) != options.base:
        kept.pop("tokenizer", None)
    return ModelOptions.parse(scanner.merge(kept, changes))
