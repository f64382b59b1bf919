"""A frozen network, rewritten to compute the same function with less work."""

import copy
import functools
import logging
from dataclasses import dataclass
from typing import Any

import torch
from torch import fx, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from .layers import use_faster_layers

log = logging.getLogger("scanner")

RELU = (torch.relu, nn.functional.relu)


@dataclass(frozen=True)
class Folded:
    """`rest(stem(images))` is the network. The stem is affine: its first convolution, or the identity.

    So the gradient for something added to every image of a batch needs the stem's backward pass only
    once, on the sum of the batch's gradients. For a ResNet that pass is a sixth of the whole step.
    """

    stem: nn.Module
    rest: nn.Module

    def __call__(self, images: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.rest(self.stem(images))
        return logits

    def to(self, device: torch.device, dtype: torch.dtype) -> Folded:
        stem, rest = (copy.deepcopy(part).to(device, dtype) for part in (self.stem, self.rest))
        return Folded(stem, rest)


def fold(network: nn.Module, example: torch.Tensor) -> Folded:
    """Batch norm goes into the convolutions, and weights that each pass would derive anew become constants.

    A network that cannot be traced, or whose rewriting answers differently on `example`, is used as it is.
    """
    network = _channels_last(network.eval().requires_grad_(False))
    expected = network(example)
    try:
        folded = _rewrite(network)
        if torch.allclose(folded(example), expected, rtol=0, atol=1e-3 * float(expected.abs().max())):
            return folded
    except Exception as error:  # Tracing runs the network's own code on stand-ins, which can raise anything.
        log.debug("The backbone is not folded: %s", error)
    return Folded(nn.Identity(), use_faster_layers(network))


class _Tracer(fx.Tracer):
    def getattr(self, attr: str, attr_val: Any, parameter_proxy_cache: dict[str, Any]) -> Any:
        return attr_val  # The weights themselves, so that sums on weights alone are done now, once.

    def is_leaf_module(self, m: nn.Module, module_qualified_name: str) -> bool:
        opened = (nn.Conv2d, nn.ReLU, nn.Identity)
        return not isinstance(m, opened) and super().is_leaf_module(m, module_qualified_name)


def _rewrite(network: nn.Module) -> Folded:
    root = nn.Sequential(network)  # Takes one argument, and holds the constants that tracing makes.
    traced = fx.GraphModule(root, _Tracer().trace(root))
    for node in list(traced.graph.nodes):
        if node.target is torch.conv2d:
            _absorb_convolution(traced, node)
    for node in list(traced.graph.nodes):
        _pool_before_relu(traced, node)
    stem: nn.Module = nn.Identity()
    images = next(iter(traced.graph.nodes))
    first = _only_user(images)
    if first and isinstance(convolution := _module(traced, first), nn.Conv2d):
        stem = convolution
        first.replace_all_uses_with(images)
        traced.graph.erase_node(first)
        for user in list(images.users):  # The stem's output is now an input, which must not be written to.
            if user.kwargs.get("inplace"):
                user.update_kwarg("inplace", False)
    for node in list(traced.graph.nodes):
        if node.op == "get_attr" and not node.users:
            traced.graph.erase_node(node)
    rest = fx.GraphModule(traced, traced.graph)  # Keeps only the weights that are still used.
    return Folded(_channels_last(stem), use_faster_layers(_channels_last(rest)))


def _absorb_convolution(traced: fx.GraphModule, node: fx.Node) -> None:
    """Replace a convolution with constant weights, and any batch norm after it, by one `nn.Conv2d`."""
    weight, bias, *geometry = (_constant(traced, argument) for argument in node.args[1:])
    if len(geometry) != 4 or any(isinstance(value, fx.Node) for value in (weight, bias)):
        return
    stride, padding, dilation, groups = geometry
    following = _only_user(node)
    if following and (statistics := _batch_norm(traced, following)):
        weight, bias = fuse_conv_bn_weights(weight, bias, *statistics)
        following.replace_all_uses_with(node)
        traced.graph.erase_node(following)
    shape = (weight.shape[1] * groups, weight.shape[0], weight.shape[2:])
    convolution = nn.Conv2d(*shape, stride, padding, dilation, groups, bias=False, device="meta")
    convolution.weight = nn.Parameter(weight, requires_grad=False)
    convolution.bias = None if bias is None else nn.Parameter(bias, requires_grad=False)
    traced.add_module(node.name, convolution)
    node.op, node.target, node.args = "call_module", node.name, node.args[:1]


def _batch_norm(traced: fx.GraphModule, node: fx.Node) -> tuple[Any, ...] | None:
    """Mean, variance, epsilon, scale and shift, if this node is a batch norm with fixed statistics."""
    if isinstance(norm := _module(traced, node), nn.BatchNorm2d) and norm.running_mean is not None:
        return norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
    if node.target is nn.functional.batch_norm and not node.kwargs["training"]:
        arguments = (*node.args[1:3], *(node.kwargs[key] for key in ("eps", "weight", "bias")))
        return tuple(_constant(traced, argument) for argument in arguments)
    return None


def _pool_before_relu(traced: fx.GraphModule, node: fx.Node) -> None:
    """The two commute, and after pooling there is a quarter as much to rectify."""
    pool = _only_user(node)
    if node.target in RELU and pool and isinstance(_module(traced, pool), nn.MaxPool2d):
        pool.replace_all_uses_with(node)
        pool.args, node.args = node.args[:1], (pool, *node.args[1:])
        pool.append(node)


def _only_user(node: fx.Node) -> fx.Node | None:
    return next(iter(node.users)) if len(node.users) == 1 else None


def _module(traced: fx.GraphModule, node: fx.Node) -> nn.Module | None:
    return traced.get_submodule(str(node.target)) if node.op == "call_module" else None


def _constant(traced: fx.GraphModule, argument: Any) -> Any:
    is_constant = isinstance(argument, fx.Node) and argument.op == "get_attr"
    return functools.reduce(getattr, argument.target.split("."), traced) if is_constant else argument


def _channels_last(module: nn.Module) -> nn.Module:
    for layer in module.modules():
        if isinstance(layer, nn.Conv2d):
            layer.weight.data = layer.weight.data.contiguous(memory_format=torch.channels_last)
    return module
