"""A torch module, live or exported, as a source."""

import copy
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch.export.passes import move_to_device_pass

from scanner import Array, InputError

from . import Source

BATCH = 1024

Forward = Callable[[torch.Tensor], torch.Tensor]


def from_module(module: torch.nn.Module, facts: dict[str, str], device: torch.device) -> Source:
    frozen = copy.deepcopy(module).eval().requires_grad_(False).to(device)  # The caller's own stays as it is.
    dtype = next((weight.dtype for weight in frozen.parameters()), torch.float32)
    return replace(_source(lambda inputs: _first(frozen(inputs)), facts, None, device, dtype), model=module)


def from_exported(path: Path, facts: dict[str, str], device: torch.device) -> Source:
    try:
        with path.open("rb") as file:
            program = move_to_device_pass(torch.export.load(file), device)
    except Exception as error:  # A damaged archive raises all kinds.
        raise InputError(f"{path} cannot be read as a program from torch.export: {error}") from None
    names = program.graph_signature.user_inputs
    if len(names) != 1:
        raise InputError(f"{path} takes {len(names)} inputs. Export a model that takes one tensor.")
    example = next(node.meta["val"] for node in program.graph.nodes if node.name == names[0])
    module = program.module().requires_grad_(False)  # Its mode was fixed at export, and eval() would raise.
    batch, *shape = example.shape
    largest = batch if isinstance(batch, int) else int(min(BATCH, program.range_constraints[batch.node.expr].upper))
    forward = _in_batches_of(largest, lambda inputs: _first(module(inputs)), fixed=isinstance(batch, int))
    return _source(forward, facts, tuple(n if isinstance(n, int) else None for n in shape), device, example.dtype)


def _in_batches_of(size: int, forward: Forward, *, fixed: bool) -> Forward:
    def run(inputs: torch.Tensor) -> torch.Tensor:
        count = len(inputs)
        if not fixed and 1 < count <= size:
            return forward(inputs)
        batches = torch.cat([inputs, inputs[:1].expand(-count % size, *inputs.shape[1:])]).unflatten(0, (-1, size))
        try:  # A program exported for one record would otherwise be called once for each.
            outputs: torch.Tensor = torch.vmap(forward, randomness="different")(batches)
        except RuntimeError:
            outputs = torch.stack([forward(batch) for batch in batches])
        return outputs.flatten(0, 1)[:count]

    return run


def _first(output: Any) -> torch.Tensor:
    """A recurrent model gives its state too."""
    tensor: torch.Tensor = output[0] if isinstance(output, tuple | list) else output
    return tensor


def _source(
    forward: Forward,
    facts: dict[str, str],
    shape: tuple[int | None, ...] | None,
    device: torch.device,
    dtype: torch.dtype,
) -> Source:
    def with_gradients(inputs: torch.Tensor) -> torch.Tensor:
        with torch.backends.cudnn.flags(enabled=False):  # cuDNN's recurrent layers have no backward pass in eval mode.
            return forward(inputs.to(device, dtype)).to(inputs.device, inputs.dtype)

    @torch.no_grad()
    def call(inputs: Array) -> Array:
        batch = torch.tensor(inputs if inputs.dtype.kind == "f" else inputs.astype(float))
        return torch.cat([with_gradients(part) for part in batch.split(BATCH)]).numpy()

    return Source(call, facts, shape, with_gradients)
