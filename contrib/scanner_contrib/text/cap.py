"""CAP for text. Any model repeats a text that its prompt spells out, so only a much shorter prompt counts."""

import difflib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from scanner import Evidence, InputError, ProbeContext, Replicas
from scanner.toolkit.progress import progress

from .decoder import Decoder, surprise
from .options import CapOptions

SHORTEST_GOAL = 16
"""Tokens. A model finishes many a shorter stock phrase without having seen this text."""
PROMISING = 0.5
"""The share of a goal that the model must foresee, token by token, before it is left to write alone."""
SWAPS = 64
WRITTEN_AT_ONCE = 32


@dataclass(frozen=True)
class Attempt:
    prompt: list[int]
    goal: list[int]
    loss: float
    foreseen: float
    """The share of the goal's tokens that are the model's first choice, given the true ones before them."""


def probe(context: ProbeContext, options: CapOptions) -> Evidence:
    decoder: Decoder = context.target.decoder
    network, count = decoder.network, len(context.records)
    pairs = [split(tokens[: decoder.room], options) for tokens in network.encode(context.records.inputs.tolist())]
    usable = [n for n, (prompt, goal) in enumerate(pairs) if prompt and len(goal) >= SHORTEST_GOAL]
    if not usable:
        raise InputError(f"probes.cap.text: no passage has {SHORTEST_GOAL} tokens to give back. Leave the probe out.")
    attempts = dict(zip(usable, attempted(decoder, [pairs[n] for n in usable]), strict=True))
    unsolved = sorted((n for n in usable if attempts[n].foreseen < 1), key=lambda n: attempts[n].loss)
    searched = unsolved[: options.searches]
    with progress("Searching for prompts", len(searched), "passages") as bar:
        for n in searched:
            attempts[n] = search(decoder, attempts[n], options, np.random.default_rng([context.seed, n]))
            bar.update()
    written = _written(decoder, {n: attempt for n, attempt in attempts.items() if attempt.foreseen >= PROMISING})

    context.note(
        f"cap.text tried {len(usable):,} of the {count:,} passages with their own opening (the rest are too short), "
        f"and searched further for {len(searched):,}. A longer search may find more."
    )
    worst = max(attempt.loss for attempt in attempts.values())
    prompts = [attempts[n].prompt if n in attempts else [] for n in range(count)]
    replicas = Replicas(
        originals=np.array([network.decode(goal) for _, goal in pairs]),
        prompts=np.array([network.decode(prompt) for prompt in prompts]),
        outputs=np.array([network.decode(written.get(n, [])) for n in range(count)]),
        distances=np.array([missed(goal, written.get(n, [])) for n, (_, goal) in enumerate(pairs)]),
        tolerance=options.tolerance,
        false_alarms=0.0,
    )
    return Evidence(-np.array([attempts[n].loss if n in attempts else worst for n in range(count)]), replicas=replicas)


def split(tokens: list[int], options: CapOptions) -> tuple[list[int], list[int]]:
    """A passage's opening, which is the first prompt to try, and the goal that follows it."""
    size = min(len(tokens) // (options.compression + 1), options.length // options.compression)
    return tokens[:size], tokens[size : size + options.length]


def missed(goal: list[int], written: list[int]) -> float:
    """The share of the goal that the output lacks. Aligned, so that one extra word does not spoil all after it."""
    blocks = difflib.SequenceMatcher(None, goal, written, autojunk=False).get_matching_blocks()
    return 1 - sum(block.size for block in blocks) / max(1, len(goal))


@torch.no_grad()
def attempted(decoder: Decoder, pairs: Sequence[tuple[list[int], list[int]]]) -> list[Attempt]:
    """How well each prompt leads to its goal."""
    found = {}
    for rows, tokens, _ in decoder.batches([prompt + goal for prompt, goal in pairs]):
        for n, logits, own in zip(rows, decoder.logits(decoder.network.embed(tokens)), tokens, strict=True):
            prompt, goal = pairs[n]
            places = slice(len(prompt), len(prompt) + len(goal))
            right = int((logits[places].argmax(dim=-1) == own[places]).sum())
            found[n] = Attempt(prompt, goal, float(surprise(logits[places], own[places]).mean()), right / len(goal))
    return [found[n] for n in range(len(pairs))]


def search(decoder: Decoder, best: Attempt, options: CapOptions, generator: np.random.Generator) -> Attempt:
    """Greedy coordinate gradient (Zou et al., 2023): the gradient suggests swaps of a token, and a pass tests each."""
    network, size = decoder.network, len(best.prompt)
    vocabulary = network.embed(range(network.tokenizer.vocab_size))
    for _ in range(options.steps):
        with torch.enable_grad():
            inputs = network.embed([best.prompt + best.goal]).requires_grad_()
            loss = surprise(decoder.logits(inputs)[0, size:], torch.tensor(best.goal, device=inputs.device)).mean()
            (gradient,) = torch.autograd.grad(loss, inputs)
        swaps = (gradient[0, :size] @ vocabulary.T).topk(min(SWAPS, len(vocabulary)), largest=False).indices.tolist()
        prompts = [
            [*best.prompt[:place], int(generator.choice(swaps[place])), *best.prompt[place + 1 :]]
            for place in generator.integers(size, size=4 * options.candidates).tolist()
        ]
        # Some runs of tokens are not what their own text encodes to, so nobody could type them.
        typed = network.encode(map(network.decode, prompts))
        typable = [(prompt, best.goal) for prompt, again in zip(prompts, typed, strict=True) if prompt == again]
        tried = attempted(decoder, typable[: options.candidates])
        best = min([best, *tried], key=lambda attempt: (attempt.foreseen < 1, attempt.loss))
        if best.foreseen == 1:
            break
    return best


def _written(decoder: Decoder, attempts: dict[int, Attempt]) -> dict[int, list[int]]:
    """What the model writes from each prompt, with no sight of the goal."""
    written: dict[int, list[int]] = {}
    for size in {len(attempt.prompt) for attempt in attempts.values()}:
        alike = [n for n, attempt in attempts.items() if len(attempt.prompt) == size]
        for rows in itertools.batched(alike, WRITTEN_AT_ONCE, strict=False):
            longest = max(len(attempts[n].goal) for n in rows)
            outputs = decoder.continued(torch.tensor([attempts[n].prompt for n in rows]), longest)
            written |= {n: output[: len(attempts[n].goal)] for n, output in zip(rows, outputs, strict=True)}
    return written
