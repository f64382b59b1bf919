import copy

import pytest
import safetensors.torch
import timm
import torch
import torchvision
from torch import nn

from scanner import InputError
from scanner.toolkit.backbones import ALIASES, full_name, load_backbone
from scanner.toolkit.folding import fold

NETWORKS = {
    "torchvision ResNet": lambda: torchvision.models.resnet18(),
    "timm ResNet": lambda: timm.create_model("resnet10t"),
    "BiT-M": lambda: timm.create_model("resnetv2_50x1_bit"),
    "EfficientNet": lambda: timm.create_model("test_efficientnet"),
    "ViT": lambda: timm.create_model("test_vit", img_size=64),
    "VGG": lambda: torchvision.models.vgg11_bn().features.append(nn.Flatten()),
}


def with_statistics(network):
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            for values in (layer.running_mean, layer.running_var, layer.weight.data, layer.bias.data):
                values.uniform_(0.5, 1.0)
    return network.eval()


@pytest.mark.parametrize("name", NETWORKS)
def test_folding_changes_neither_outputs_nor_gradients(name):
    torch.manual_seed(0)
    network, images = with_statistics(NETWORKS[name]()), torch.randn(3, 3, 64, 64)
    if name == "BiT-M":  # Untrained, it is chaotic enough for rounding to move its gradient by 3%.
        network, images = network.double(), images.double()
    images.requires_grad_()
    folded = fold(copy.deepcopy(network), images[:1].detach())
    outputs = [model(images) for model in (network, folded)]
    gradients = [torch.autograd.grad(output[:, :5].sum(), images)[0] for output in outputs]
    for original, rewritten in (outputs, gradients):
        assert (original - rewritten).norm() <= 0.005 * original.norm()
    if name != "ViT":
        assert isinstance(folded.stem, nn.Conv2d)
        assert not any(isinstance(layer, nn.BatchNorm2d) for layer in folded.rest.modules())


def test_a_network_that_cannot_be_traced_is_used_as_it_is():
    class Branching(nn.Module):
        def forward(self, images):
            return images.mean(dim=(2, 3)) * (2 if images.sum() > 0 else 3)

    images = -torch.ones(1, 3, 4, 4)
    assert fold(Branching(), -images)(images).tolist() == [[-3, -3, -3]]


def test_the_papers_backbones_are_models_that_timm_knows():
    assert all(full_name(alias.upper()) in timm.list_pretrained() for alias in ALIASES)
    assert full_name("resnet18").startswith("resnet18.")


@pytest.mark.parametrize("name", ["weights.safetensors", "weights.pth"])
def test_a_local_file_is_recognised_as_the_model_of_the_same_name(tmp_path, name):
    weights = timm.create_model("resnet18.tv_in1k", pretrained=True).state_dict()
    if name.endswith(".pth"):
        torch.save({"state_dict": {f"module.{key}": value for key, value in weights.items()}}, tmp_path / name)
    else:
        safetensors.torch.save_file(weights, tmp_path / name)
    local, named = load_backbone(tmp_path / name, 32), load_backbone("rn18", 32)
    assert local.digest == named.digest
    assert torch.equal(local.network(torch.ones(1, 3, 32, 32)), named.network(torch.ones(1, 3, 32, 32)))


def test_a_torchvision_name_loads_from_torchvisions_own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    (folder := tmp_path / "hub/checkpoints").mkdir(parents=True)
    weights = timm.create_model("resnet18.tv_in1k", pretrained=True).state_dict()
    torch.save(weights, folder / torchvision.models.ResNet18_Weights.DEFAULT.url.rpartition("/")[2])
    assert load_backbone("torchvision:resnet18", 32).digest == load_backbone("rn18", 32).digest


def test_an_uncommon_file_needs_its_architecture_and_a_transformer_adapts_to_the_size(tmp_path):
    torch.save(timm.create_model("test_vit", num_classes=7).state_dict(), path := tmp_path / "vit.pth")
    with pytest.raises(InputError, match="backbone_architecture"):
        load_backbone(path, 32)
    with pytest.raises(InputError, match='not those of a "resnet18"'):
        load_backbone(path, 32, "resnet18")
    assert load_backbone(path, 32, "test_vit").outputs == 7


def test_a_pickled_module_needs_trust(tmp_path):
    torch.save(nn.Sequential(nn.Conv2d(3, 5, 8), nn.Flatten()), path := tmp_path / "whole.pt")
    with pytest.raises(InputError, match="--trust-code"):
        load_backbone(path, 8)
    assert load_backbone(path, 8, trust_code=True).outputs == 5


@pytest.mark.parametrize(
    "name", ["resnet18.tv_in2k", "hf-hub:someone/model", "torchvision:resnet18.V9", "torchvision:rn"]
)
def test_an_unknown_name_is_bad_input(name):
    with pytest.raises(InputError, match=r"Did you mean|Known"):
        load_backbone(name, 32)
