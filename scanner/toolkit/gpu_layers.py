"""Frozen layers that compute what torch's own do, through fewer kernels on a GPU.

torch adds a convolution's bias in a kernel of its own. With the ReLU's, that takes longer than the convolution.
"""

from typing import Any, cast

import torch
from torch import nn
from torch.nn import functional


class Rectified(nn.Module):
    """A convolution, then a shortcut of the same shape if there is one, then a ReLU."""

    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.convolution = convolution

    def forward(self, input: torch.Tensor, shortcut: torch.Tensor | None = None) -> torch.Tensor:
        if input.is_cuda and input.dtype == torch.bfloat16:
            return cast(torch.Tensor, _OneKernel.apply(input, shortcut, self.convolution))
        output: torch.Tensor = self.convolution(input)
        return (output if shortcut is None else output.add_(shortcut.view(output.shape))).relu_()


class _OneKernel(torch.autograd.Function):
    """cuDNN's fused kernels have no backward pass in torch."""

    @staticmethod
    def forward(ctx: Any, input: torch.Tensor, shortcut: torch.Tensor | None, layer: Any) -> torch.Tensor:
        ctx.layer, ctx.geometry = layer, (layer.stride, layer.padding, layer.dilation, layer.groups)
        if shortcut is None:
            output = torch.cudnn_convolution_relu(input, layer.weight, layer.bias, *ctx.geometry)
        else:
            output = torch.cudnn_convolution_add_relu(input, layer.weight, shortcut, 1, layer.bias, *ctx.geometry)
        ctx.save_for_backward(input, output)
        return output

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor | None, None]:
        (input, output), (*geometry, groups) = ctx.saved_tensors, ctx.geometry
        gradient = torch.ops.aten.threshold_backward(gradient, output, 0)
        at_input, _, _ = torch.ops.aten.convolution_backward(
            gradient, input, ctx.layer.weight, None, *geometry, False, (0, 0), groups, (True, False, False)
        )
        return at_input, gradient if ctx.needs_input_grad[1] else None, None


class Widened(nn.Module):
    """A first convolution with a fourth channel of ones, which carries the bias. cuDNN is slow on three."""

    def __init__(self, convolution: Any) -> None:
        super().__init__()
        self.geometry = (convolution.stride, convolution.padding)
        weight = functional.pad(convolution.weight, (0, 0, 0, 0, 0, 1))
        if convolution.bias is not None:
            row, column = convolution.padding
            weight[:, 3, row, column] = convolution.bias  # This tap never falls in the padding.
        self.weight = nn.Parameter(weight.contiguous(memory_format=torch.channels_last), requires_grad=False)

    @staticmethod
    def suits(layer: Any) -> bool:
        plain = isinstance(layer, nn.Conv2d) and (layer.in_channels, layer.groups, layer.dilation) == (3, 1, (1, 1))
        return plain and all(
            isinstance(edge, int) and 2 * edge < side
            for edge, side in zip(layer.padding, layer.kernel_size, strict=False)
        )

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return functional.conv2d(functional.pad(input, (0, 0, 0, 0, 0, 1), value=1), self.weight, None, *self.geometry)
