"""Prompt tuning (Lester et al., 2021): a few learned embeddings in front of a frozen language model."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import peft
import safetensors.numpy
import torch

import scanner
from scanner import Arrays, FloatArray, InputError, Records, TargetContext, TrainingJob
from scanner.toolkit.checkpoints import load_checkpoint

from .capabilities import Tokens
from .decoder import Decoder
from .folders import adapter_config, base_of, folder_of, full_name, open_network, require_text
from .network import Network
from .options import PromptOptions
from .tuning import Tuning

KEY, WEIGHTS = "prompt_embeddings", "adapter_model.safetensors"
"""As PEFT names them."""
RECORDS_AT_ONCE = 64


@dataclass(frozen=True, eq=False, repr=False)
class SoftPrompt:
    options: PromptOptions
    tuning: Tuning
    prompt: FloatArray | None = None
    """[tokens, width]."""
    sha256: str | None = None

    stated_utility = None
    suffix = ""

    @classmethod
    def untrained(cls, context: TargetContext, options: PromptOptions) -> Self:
        if not options.base:
            raise InputError("give its path, or the base model that the scan is to tune a prompt for.")
        base = open_network(options.base, context, options)
        if 2 * options.tokens > base.context:
            raise InputError(f"a prompt of {options.tokens} tokens leaves too little of {base.context} for the text.")
        tuning = Tuning.of(base, options.training, context.records, options.tokens)
        return cls(options.model_copy(update={"path": None, "base": base.name}), tuning)

    @functools.cached_property
    def decoder(self) -> Decoder:
        return Decoder(self._base, self._tensor(self.released[KEY]))

    def tokens(self, records: Records) -> Sequence[Tokens]:
        return self.decoder.tokens(records)

    def loss(self, records: Records) -> FloatArray:
        return self.decoder.loss(records)

    @property
    def reference(self) -> Decoder:
        return self._base.decoder

    def constant_loss(self, records: Records) -> FloatArray:
        """With no prompt. Against anything weaker, a prompt that noise had ruined would keep its base's utility."""
        return self.reference.loss(records)

    def gradients(self, records: Records) -> Iterator[FloatArray]:
        prompt = self._tensor(self.released[KEY])
        for start in range(0, len(records), RECORDS_AT_ONCE):
            windows, owners = self.decoder.windows(records.inputs[start : start + RECORDS_AT_ONCE].tolist())
            sums = np.zeros((owners[-1] + 1, prompt.numel()), np.float32)
            for rows, tokens, real in self.decoder.batches(windows):
                with torch.enable_grad():
                    copies = prompt.repeat(len(rows), 1, 1).requires_grad_()  # One pass then gives each row's own.
                    (found,) = torch.autograd.grad(Decoder(self._base, copies).losses(tokens)[real].sum(), copies)
                np.add.at(sums, np.take(owners, rows), found.flatten(1).cpu().numpy())
            yield sums / np.bincount(owners, list(map(len, windows))).astype(np.float32)[:, None]

    @property
    def trained(self) -> bool:
        return self.prompt is not None

    @property
    def identity(self) -> str:
        return scanner.digest(self.tuning.identity, self.options.tokens)

    @property
    def placement(self) -> scanner.Placement:
        return self.tuning.placement

    def blank(self, context: TargetContext, changes: Mapping[str, Any]) -> Self:
        if "path" in changes:
            raise InputError("path: a shadow prompt is trained from scratch. For another frozen model, set its base.")
        kept = self.options.model_dump(exclude_none=True, exclude={"tokenizer"} if "base" in changes else None)
        return self.untrained(context, PromptOptions.parse(scanner.merge(kept, changes)))

    def initial(self, seed: int) -> Self:
        """The embeddings of tokens drawn at random."""
        tokens = np.random.default_rng(seed).integers(self._base.tokenizer.vocab_size, size=self.options.tokens)
        return self.with_parameters({KEY: self._base.embed(tokens).float().cpu().numpy()})

    def training_seconds(self, size: int) -> float:
        return self.tuning.seconds(size, passes=2)

    def trial_seconds(self, records: Records, size: int) -> float:
        return self.tuning.trial_seconds(lambda tuning: replace(self, tuning=tuning), records, size)

    def train(self, records: Records, jobs: Sequence[TrainingJob]) -> Iterator[Arrays]:
        for job in jobs:
            prompt = self._tensor(self.initial(job.seed).released[KEY]).requires_grad_()
            self.tuning.run(Decoder(self._base, prompt), {KEY: prompt}, records, job)
            yield {KEY: prompt.detach().cpu().numpy()}

    def with_parameters(self, parameters: Arrays) -> Self:
        return replace(self, prompt=parameters[KEY].astype(np.float32), sha256=None)

    with_released = with_parameters

    @property
    def released(self) -> Arrays:
        if self.prompt is None:
            raise InputError("this prompt is not trained yet.")
        return {KEY: self.prompt}

    def save(self, path: Path) -> None:
        tokens, width = self.released[KEY].shape
        peft.PromptTuningConfig(
            task_type="CAUSAL_LM",
            base_model_name_or_path=self._base.name,
            num_virtual_tokens=tokens,
            token_dim=width,
            num_transformer_submodules=1,
            inference_mode=True,
        ).save_pretrained(str(path))
        (path / WEIGHTS).write_bytes(safetensors.numpy.save(dict(self.released), {"format": "pt"}))

    @property
    def unsaved_settings(self) -> Mapping[str, Any]:
        return self.options.model_dump(exclude_none=True, include={"training", "tokenizer", "precision"})

    @property
    def facts(self) -> Mapping[str, str]:
        return {
            **({"sha256": self.sha256} if self.sha256 else {}),
            "base": Path(self._base.name).name,
            "prompt": f"{self.options.tokens} tokens",
            "training": self.tuning.summary,
        }

    @property
    def _base(self) -> Network:
        return self.tuning.base

    def _tensor(self, prompt: FloatArray) -> torch.Tensor:
        return torch.tensor(prompt, device=self._base.hardware.device)


def load(context: TargetContext, options: PromptOptions) -> SoftPrompt:
    require_text(context)
    if not options.path:
        return SoftPrompt.untrained(context, options)
    folder = folder_of(full_name(options.path, context), context)
    config = adapter_config(folder)
    if config is None or config.peft_type != "PROMPT_TUNING":
        raise InputError(
            f"{options.path} is not from PEFT's prompt tuning. "
            'For a whole model or a LoRA adapter, set target.kind = "language-model".'
        )
    file = folder / WEIGHTS if (folder / WEIGHTS).is_file() or not context.trust_code else folder / "adapter_model.bin"
    prompt = _read_prompt(file, context)
    if "tokens" in options.model_fields_set and options.tokens != len(prompt):
        raise InputError(f"tokens is {options.tokens}, and the prompt in {options.path} has {len(prompt)}.")
    found = {"base": base_of(config, options.base), "tokens": len(prompt)}
    try:
        blank = SoftPrompt.untrained(context, options.model_copy(update=found))
    except InputError as error:
        raise InputError(*(f"its base, which target.base sets: {problem}" for problem in error.problems)) from None
    if (width := blank.tuning.base.embed([0]).shape[1]) != prompt.shape[1]:
        raise InputError(f"the prompt is {prompt.shape[1]} wide, and {found['base']} takes {width}. Set target.base.")
    return replace(blank, prompt=prompt, sha256=scanner.file_digest(file))


def _read_prompt(file: Path, context: TargetContext) -> FloatArray:
    if not file.is_file():
        raise InputError(f"{file.parent} has no {WEIGHTS}.")
    tensors = load_checkpoint(file, trust_code=context.trust_code)
    prompt = tensors[KEY] if isinstance(tensors, Mapping) and list(tensors) == [KEY] else None
    if not isinstance(prompt, torch.Tensor) or prompt.ndim != 2 or not len(prompt) or not prompt.isfinite().all():
        raise InputError(f'{file} should hold "{KEY}" alone, as a matrix of finite numbers.')
    return prompt.detach().float().numpy()
