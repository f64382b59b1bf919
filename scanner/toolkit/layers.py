"""Layers that compute what torch's own do, through a faster kernel on a CPU.

torch sends matrix products, and 1 x 1 convolutions on one thread, to MKL, which runs at under half of oneDNN's speed
in float32 on AMD processors. It sends any dilated convolution to oneDNN, and dilating a 1 x 1 kernel changes nothing.
"""

import torch
from torch import nn
from torch.nn import functional


class Pointwise(nn.Conv2d):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        dilation = 2 if input.is_cpu else 1
        return functional.conv2d(input, self.weight, self.bias, self.stride, 0, dilation, self.groups)


class Dense(nn.Linear):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if not input.is_cpu or input.dtype != torch.float32 or input.ndim < 3:
            return super().forward(input)
        row = input.reshape(1, 1, -1, self.in_features).permute(0, 3, 1, 2)
        output = functional.conv2d(row, self.weight[:, :, None, None], self.bias, dilation=2)
        return output.permute(0, 2, 3, 1).reshape(*input.shape[:-1], self.out_features)


def use_faster_layers(network: nn.Module) -> nn.Module:
    for layer in network.modules():
        if type(layer) is nn.Linear:
            layer.__class__ = Dense
        elif type(layer) is nn.Conv2d and (layer.kernel_size, layer.padding) == ((1, 1), (0, 0)):
            layer.__class__ = Pointwise
    return network
