import numpy as np
import pytest
import timm
import torch

from prompts import DEVICES, digit_records, small_prompt
from scanner.toolkit import hardware
from scanner.toolkit.pixels import IMAGENET_MEAN, IMAGENET_STD
from scanner_plugins.visual_prompt import gradients
from scanner_plugins.visual_prompt.training import initial_prompt

RECORDS = digit_records(24)[:5]


def drawn_prompt(**changes):
    blank = small_prompt(digit_records(24), **changes)
    values = initial_prompt(0, len(blank.pipeline.layout.cells)).numpy()
    return blank.with_parameters({"prompt": values, "label_map": np.arange(900, 910)})


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("template", ["padding", "fixed-patch", "random-patch"])
def test_each_record_gets_the_gradient_that_autograd_gives_it_alone(monkeypatch, template, device):
    monkeypatch.setattr(hardware.Hardware, "micro_batch", lambda *_: 2)
    monkeypatch.setattr(gradients, "BYTES_AT_ONCE", 1)
    prompt = drawn_prompt(template=template, device=device)
    with torch.no_grad():
        batches = list(prompt.gradients(RECORDS))
    assert [(len(batch), batch.dtype) for batch in batches] == [(2, np.float32), (2, np.float32), (1, np.float32)]
    layout, pixels = prompt.pipeline.layout, prompt.pipeline.pixels(RECORDS.inputs)[np.arange(5)].cpu()
    images = (pixels / 255 - torch.tensor(IMAGENET_MEAN).view(3, 1, 1)) / torch.tensor(IMAGENET_STD).view(3, 1, 1)
    network = timm.create_model("resnet18.tv_in1k", pretrained=True).eval().requires_grad_(False)
    for image, label, ours in zip(images, RECORDS.y, np.concatenate(batches), strict=True):
        values = torch.tensor(prompt.parameters["prompt"], requires_grad=True)
        canvases = torch.zeros(layout.views, 3, 32 * 32)
        for view in range(layout.views):
            canvases[view][:, layout.place(view)] = values
        probabilities = network(image + canvases.view(-1, 3, 32, 32))[:, 900:910].double().softmax(dim=1)
        (-probabilities[:, label].mean().log()).backward()
        assert np.linalg.norm(ours - values.grad.numpy().ravel()) < 0.01 * values.grad.norm()


def test_a_confident_record_keeps_its_slope():
    slopes = gradients.loss_slopes(torch.tensor([[80.0, 0.0, 0.0]]), torch.tensor([[0]]))
    assert slopes[0].numpy() / np.exp(-80) == pytest.approx([-2, 1, 1])


def test_between_batches_the_caller_has_its_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        assert [torch.get_num_threads() for _ in drawn_prompt().gradients(RECORDS)] == [2]
    finally:
        torch.set_num_threads(before)
