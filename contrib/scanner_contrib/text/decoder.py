"""A network, behind a soft prompt if there is one: what it makes of a text, and how it goes on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from scanner import FloatArray, InputError, Records
from scanner.toolkit.hardware import keep_freed_memory
from scanner.toolkit.progress import progress

from .capabilities import Tokens

if TYPE_CHECKING:
    from .network import Network

LOGITS_AT_ONCE = 7_000_000
"""They take more memory than all the other activations. Below 32 MB, a batch reuses the last one's buffers."""
GPU_LOGITS_AT_ONCE = 2**28
MOST_TOKENS_AT_ONCE = 4096
ANSWERS_KEPT = 4


@dataclass(frozen=True, eq=False, repr=False)
class Decoder:
    network: Network
    prompt: torch.Tensor | None = None
    """[tokens, width], or [rows, tokens, width] for a prompt of its own in each row."""
    answers: dict[str, list[Tokens]] = field(default_factory=dict)
    """The last few, by the records' digest."""

    def tokens(self, records: Records) -> list[Tokens]:
        if records.digest not in self.answers:
            if len(self.answers) == ANSWERS_KEPT:
                del self.answers[next(iter(self.answers))]
            self.answers[records.digest] = self._score(records)
        return self.answers[records.digest]

    def loss(self, records: Records) -> FloatArray:
        """The mean cross-entropy of each record's tokens, in nats."""
        return np.array([-own.log_probabilities.mean() for own in self.tokens(records)])

    @property
    def room(self) -> int:
        """How many tokens of text fit into the model's context."""
        return self.network.context - self._start(1).shape[1]

    def windows(self, texts: Sequence[str]) -> tuple[list[list[int]], list[int]]:
        """The texts' tokens, in pieces that fit the context, and which text each piece is from."""
        encoded, room = self.network.encode(texts), self.room
        if not all(encoded):
            raise InputError(f"the tokenizer of {self.network.name} makes no tokens of a passage. Remove that one.")
        pieces = [(own[at : at + room], n) for n, own in enumerate(encoded) for at in range(0, len(own), room)]
        return [window for window, _ in pieces], [n for _, n in pieces]

    def batches(self, windows: Sequence[list[int]]) -> Iterator[tuple[list[int], torch.Tensor, torch.Tensor]]:
        """Which windows, their tokens padded on the right, and which of those are real. Like lengths go together."""
        hardware, extra = self.network.hardware, self.network.context - self.room
        logits = GPU_LOGITS_AT_ONCE if hardware.is_gpu else LOGITS_AT_ONCE
        most = min(logits // len(self.network.tokenizer), MOST_TOKENS_AT_ONCE)
        keep_freed_memory()
        order, start = sorted(range(len(windows)), key=lambda n: -len(windows[n])), 0
        while start < len(order):
            rows = order[start : start + max(1, most // (extra + len(windows[order[start]])))]
            tokens = pad_sequence([torch.tensor(windows[n]) for n in rows], batch_first=True, padding_value=-1)
            yield rows, tokens.clamp(min=0).to(hardware.device), (tokens >= 0).to(hardware.device)
            start += len(rows)

    def logits(self, embeddings: torch.Tensor) -> torch.Tensor:
        """For each place in [rows, tokens, width], from all that comes before it."""
        inputs = torch.cat([self._start(len(embeddings)), embeddings[:, :-1]], dim=1)
        logits: torch.Tensor = self.network.module(inputs_embeds=inputs, use_cache=False).logits
        return logits[:, -embeddings.shape[1] :].float()

    def losses(self, tokens: torch.Tensor) -> torch.Tensor:
        """Of each token in [rows, tokens], with gradients."""
        return surprise(self.logits(self.network.embed(tokens)), tokens)

    @torch.no_grad()
    def continued(self, prompts: torch.Tensor, count: int) -> list[list[int]]:
        """The next `count` tokens, each the likeliest. `generate` would apply whatever penalties the model names."""
        inputs = torch.cat([self._start(len(prompts)), self.network.embed(prompts)], dim=1)
        cache, chosen = None, []
        for _ in range(count):
            output = self.network.module(inputs_embeds=inputs, cache=cache, use_cache=True)
            chosen.append(output.logits[:, -1:].argmax(dim=-1))
            inputs, cache = self.network.embed(chosen[-1]), output.cache
        return torch.cat(chosen, dim=1).tolist()

    def _start(self, rows: int) -> torch.Tensor:
        if self.prompt is None:
            return self.network.embed(self.network.boundary).expand(rows, -1, -1)
        opening = self.network.embed(self.network.opening).expand(rows, -1, -1)  # PEFT's prompt goes before it.
        return torch.cat([self.prompt.to(opening).expand(rows, -1, -1), opening], dim=1)

    @torch.no_grad()
    def _score(self, records: Records) -> list[Tokens]:
        windows, owners = self.windows(records.inputs.tolist())
        scored: dict[int, FloatArray] = {}
        with progress("Reading", len(windows), "passages") as bar:
            for rows, tokens, _ in self.batches(windows):
                for n, logits, own in zip(rows, self.logits(self.network.embed(tokens)), tokens, strict=True):
                    size = len(windows[n])
                    scored[n] = torch.stack(token_scores(logits[:size], own[:size])).double().cpu().numpy()
                bar.update(len(rows))
        parts: list[list[FloatArray]] = [[] for _ in range(len(records))]
        for n, owner in enumerate(owners):
            parts[owner].append(scored[n])
        return [Tokens(*np.hstack(own)) for own in parts]


def surprise(logits: torch.Tensor, tokens: torch.Tensor) -> torch.Tensor:
    return -logits.log_softmax(dim=-1).gather(-1, tokens[..., None])[..., 0]


def token_scores(logits: torch.Tensor, tokens: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Each token's log-probability, and that as a standard score under the model's own distribution (Min-K%++)."""
    log_p = logits.log_softmax(dim=-1).clamp_(min=-1e4)
    own, p = log_p.gather(-1, tokens[:, None]), log_p.exp()
    mean = (p * log_p).sum(dim=-1, keepdim=True)
    variance = log_p.sub_(mean).square_().mul_(p).sum(dim=-1, keepdim=True)
    return own[:, 0], ((own - mean) / variance.clamp(min=1e-12).sqrt())[:, 0]
