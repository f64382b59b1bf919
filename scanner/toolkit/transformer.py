"""The encoder and decoder of Vaswani et al. (2017), for sequences of numbers in 0..1."""

import torch
from torch import nn
from torch.nn import functional

from .network_options import NetworkOptions


class Transformer(nn.Module):
    def __init__(self, input_columns: int, output_columns: int, steps: int, options: NetworkOptions) -> None:
        super().__init__()
        width, layers = options.size
        sizes = (width, options.heads, 4 * width, options.dropout)
        self.steps = steps
        self.embed_input, self.embed_output = nn.Linear(input_columns, width), nn.Linear(output_columns, width)
        self.encoder = nn.Sequential(*(nn.TransformerEncoderLayer(*sizes, batch_first=True) for _ in range(layers)))
        self.decoder = nn.ModuleList(nn.TransformerDecoderLayer(*sizes, batch_first=True) for _ in range(layers))
        self.head = nn.Linear(width, output_columns)

    def forward(self, inputs: torch.Tensor, truth: torch.Tensor | None = None) -> torch.Tensor:
        """Each step follows from the true earlier ones if they are given, and from its own earlier outputs if not."""
        embedded = self.embed_input(inputs.reshape(len(inputs), -1, inputs.shape[-1]))
        positions = _positions(max(self.steps, embedded.shape[1]), embedded.shape[2]).to(embedded)
        memory = self.encoder(embedded + positions[: embedded.shape[1]])
        outputs = [inputs.new_zeros(len(inputs), 1, self.head.out_features)]
        if truth is not None:
            earlier = torch.cat([outputs[0], truth.reshape(len(truth), self.steps, -1)[:, :-1]], dim=1)
            hidden = self.embed_output(earlier) + positions[: self.steps]
            mask = nn.Transformer.generate_square_subsequent_mask(self.steps, inputs.device)
            for layer in self.decoder:
                hidden = layer(hidden, memory, tgt_mask=mask, tgt_is_causal=True)
            return torch.sigmoid(self.head(hidden))
        states = [Decoding(layer, memory) for layer in self.decoder if isinstance(layer, nn.TransformerDecoderLayer)]
        for position in positions[: self.steps]:
            hidden = self.embed_output(outputs[-1]) + position
            for state in states:
                hidden = state.step(hidden)
            outputs.append(torch.sigmoid(self.head(hidden)))
        return torch.cat(outputs[1:], dim=1)


class Decoding:
    """One of torch's decoder layers, a step at a time. Unlike torch, it keeps the earlier steps' work."""

    def __init__(self, layer: nn.TransformerDecoderLayer, memory: torch.Tensor) -> None:
        self.layer, self.width = layer, memory.shape[-1]
        self.memory = _project(layer.multihead_attn, memory, slice(self.width, None))
        self.past: list[torch.Tensor] = []

    def step(self, hidden: torch.Tensor) -> torch.Tensor:
        layer = self.layer
        query, *new = _project(layer.self_attn, hidden, slice(None))
        self.past = [torch.cat(pair, dim=2) for pair in zip(self.past, new, strict=True)] if self.past else new
        hidden = layer.norm1(hidden + layer.dropout1(_attend(layer.self_attn, query, *self.past)))
        (query,) = _project(layer.multihead_attn, hidden, slice(self.width))
        hidden = layer.norm2(hidden + layer.dropout2(_attend(layer.multihead_attn, query, *self.memory)))
        widened = layer.dropout(functional.relu(layer.linear1(hidden)))
        output: torch.Tensor = layer.norm3(hidden + layer.dropout3(layer.linear2(widened)))
        return output


def _project(attention: nn.MultiheadAttention, hidden: torch.Tensor, part: slice) -> list[torch.Tensor]:
    """Some of query, key and value, each [batch, heads, steps, a head's width]."""
    projected = functional.linear(hidden, attention.in_proj_weight[part], attention.in_proj_bias[part])
    return list(projected.unflatten(2, (-1, attention.num_heads, attention.head_dim)).permute(2, 0, 3, 1, 4))


def _attend(
    attention: nn.MultiheadAttention, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor
) -> torch.Tensor:
    mixed = functional.scaled_dot_product_attention(query, key, value, dropout_p=attention.dropout * attention.training)
    output: torch.Tensor = attention.out_proj(mixed.transpose(1, 2).flatten(2))
    return output


def _positions(steps: int, width: int) -> torch.Tensor:
    angles = torch.arange(steps)[:, None] / torch.pow(10_000, torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)[:, :width]
