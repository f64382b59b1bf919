"""A causal language model's weights, with its tokenizer."""

import copy
import functools
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import torch

import scanner
from scanner import Arrays, InputError
from scanner.toolkit.hardware import Hardware

from .capabilities import Tokens
from .decoder import Decoder

LONGEST_CONTEXT = 2048


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    name: str
    module: Any
    """Frozen, and shared between targets."""
    tokenizer: Any
    hardware: Hardware
    _answers: dict[str, list[Tokens]] = field(default_factory=dict, init=False)

    def encode(self, texts: Iterable[str]) -> list[list[int]]:
        """A text that spells out a special token gets those letters, and not the token."""
        found = self.tokenizer(list(texts), add_special_tokens=False, split_special_tokens=True, verbose=False)
        return list(found["input_ids"])

    def decode(self, tokens: list[int]) -> str:
        return str(self.tokenizer.decode(tokens, clean_up_tokenization_spaces=False))

    def embed(self, tokens: Any) -> torch.Tensor:
        ids = torch.as_tensor(tokens, dtype=torch.long, device=self.hardware.device)
        embeddings: torch.Tensor = self.module.get_input_embeddings()(ids)
        return embeddings

    @functools.cached_property
    def opening(self) -> list[int]:
        """What the tokenizer puts before every text. GPT-2's puts nothing."""
        start = self.tokenizer.bos_token_id
        return [start] if self.tokenizer("a")["input_ids"][:1] == [start] else []

    @property
    def boundary(self) -> list[int]:
        """A token that comes before a document, so that its first word has a probability too."""
        for token in (self.tokenizer.bos_token_id, self.tokenizer.eos_token_id):
            if token is not None:
                return [token]
        raise InputError(f"the tokenizer of {self.name} has no token for the start or the end of a text.")

    @property
    def context(self) -> int:
        longest = getattr(self.module.config.get_text_config(), "max_position_embeddings", None)
        return min(longest or LONGEST_CONTEXT, LONGEST_CONTEXT)

    @property
    def decoder(self) -> Decoder:
        """With no soft prompt. It is not kept, as that cycle would hold each sibling's weights until a collection."""
        return Decoder(self, answers=self._answers)

    @functools.cached_property
    def digest(self) -> str:
        weights = hashlib.sha256()
        for parameter in self.module.parameters():
            weights.update(parameter.detach().cpu().contiguous().view(torch.uint8).numpy())
        words = getattr(self.tokenizer, "backend_tokenizer", None)
        config = self.module.config.to_json_string()
        return scanner.digest(weights.hexdigest(), config, words.to_str() if words else self.tokenizer.get_vocab())

    @property
    def arrays(self) -> Arrays:
        return {name: value.detach().float().cpu().numpy().copy() for name, value in self.module.named_parameters()}

    def with_arrays(self, arrays: Arrays) -> Self:
        module = copy.deepcopy(self.module)
        for name, parameter in module.named_parameters():
            parameter.copy_(torch.tensor(arrays[name]))
        return replace(self, module=module)
