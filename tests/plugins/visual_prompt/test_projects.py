"""Checkpoints of ILM-VP and AutoVP, against forward passes written out plainly here."""

import functools
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from torch.nn import functional
from torchvision import transforms

import scanner
from prompts import DEVICES, digit_records, open_prompt
from scanner import InputError, Records, TargetContext, TrainingJob
from scanner.testing import fitted
from scanner_plugins.visual_prompt import training
from scanner_plugins.visual_prompt.label_maps import frequency_map
from scanner_plugins.visual_prompt.options import Training

SIZE = 32
DIGITS = digit_records(24)
PHOTOS = DIGITS.but(inputs=np.random.default_rng(0).integers(256, size=(24, 45, 60, 3), dtype=np.uint8))
NORMALISE = transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
LINEAR, FREQUENCY = "fully_connected_layer_mapping", "frequency_based_mapping"
TRIPLES = np.arange(500, 530).reshape(10, 3)


@functools.cache
def resnet():
    return timm.create_model("resnet18.tv_in1k", pretrained=True).eval().requires_grad_(False)


def noise(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


def frame(start, side):
    mask = torch.ones(3, SIZE, SIZE)
    mask[:, start : start + side, start : start + side] = 0
    return mask


def centred(images):
    spare = SIZE - images.shape[-1]
    return functional.pad(images, (spare - spare // 2, spare // 2) * 2)


def ilm_vp(side=20):
    return {
        "visual_prompt_dict": {"program": noise(3, SIZE, SIZE), "mask": frame((SIZE - side + 1) // 2, side)},
        "optimizer_dict": {"state": {}, "param_groups": [{"lr": 2e-4, "initial_lr": 0.02, "betas": (0.9, 0.999)}]},
        "epoch": 150,
        "best_acc": 0.61,
        "mapping_sequence": torch.arange(910, 900, -1),
    }


def ilm_vp_logits(checkpoint, records):
    program, mask = checkpoint["visual_prompt_dict"].values()
    side = int((mask[0, SIZE // 2] == 0).sum())
    prepare = transforms.Compose([Image.fromarray, transforms.Resize((side, side)), transforms.ToTensor()])
    images = centred(torch.stack([prepare(image) for image in records.inputs]))
    return resnet()(NORMALISE(images + program.sigmoid() * mask))[:, checkpoint["mapping_sequence"]]


def autovp(method=LINEAR, side=20, zoom=None):
    return {
        "pretrained_model": "resnet18",
        "resize_dict": {"scale": torch.tensor(zoom)} if zoom else {},
        "perturb_dict": {"delta": noise(3, SIZE, SIZE) * (1 if zoom else frame((SIZE - side) // 2, side))},
        "outmap_dict": {"layers.weight": noise(10, 1000) / 50, "layers.bias": noise(10)},
        "output_mapping": None if method == LINEAR else [list(outputs) for outputs in TRIPLES],
        "mapping_method": method,
        "freq_check": method == FREQUENCY,
        "optimizer_dict": {"state": {}, "param_groups": [{"initial_lr": 0.001, "weight_decay": 1e-5}]},
        "init_scale": 1.5,
    }


def autovp_logits(checkpoint, records, side=20, antialias=True):
    prepare = transforms.Compose([transforms.ToTensor(), transforms.Resize((side, side), antialias=antialias)])
    images = centred(torch.stack([prepare(image.copy()) for image in records.inputs]))
    if zoom := checkpoint["resize_dict"].get("scale"):
        grid = functional.affine_grid((torch.eye(2, 3) / zoom).expand(len(images), 2, 3), images.shape, True)
        images, side = functional.grid_sample(images, grid, align_corners=True), min(int(side * zoom), SIZE)
    prompt = checkpoint["perturb_dict"]["delta"].sigmoid() * frame((SIZE - side) // 2, side)
    outputs = resnet()(NORMALISE(images + prompt))
    if checkpoint["mapping_method"] == LINEAR:
        return functional.linear(outputs, *checkpoint["outmap_dict"].values())
    return torch.stack([outputs[:, own].mean(dim=1) for own in checkpoint["output_mapping"]], dim=1)


def opened(checkpoint, records=DIGITS, **options):
    torch.save(checkpoint, "best.pth")
    return open_prompt(records, **{"path": "best.pth", "device": "cpu", **options})


def shadow(prompt, **settings):
    return prompt.blank(TargetContext(DIGITS), {"training": {"precision": "float32", **settings}})


def assert_answers(prompt, records, logits):
    """Both as it is, and after a trip through our own format, and through its own with other values."""
    assert prompt.predict(records) == pytest.approx(logits.log_softmax(dim=1).numpy(), abs=0.01)
    prompt.save(Path("saved.safetensors"))
    again = open_prompt(records, path="saved.safetensors", device=prompt.options.device)
    assert np.array_equal(again.predict(records), prompt.predict(records))
    assert again.identity == prompt.identity
    noisy = prompt.with_released({name: value * 0.5 for name, value in prompt.released.items()})
    noisy.save(path := Path(f"defended{noisy.suffix}"))
    theirs, original = torch.load(path), torch.load("best.pth", weights_only=False)
    assert theirs.keys() <= original.keys() - {"optimizer_dict", "best_acc"}
    known = prompt.options.model_dump(include={"backbone", "resize", "antialias", "device"})
    again = open_prompt(records, path=path, **known, **noisy.unsaved_settings)
    assert np.array_equal(again.predict(records), noisy.predict(records))
    assert again.identity == prompt.identity


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("records", "side"), [(DIGITS, 20), (PHOTOS, 15)])
def test_an_ilm_vp_checkpoint_answers_as_in_their_pipeline(records, side, device):
    prompt = opened(ilm_vp(side), records, backbone="resnet18", device=device)
    assert_answers(prompt, records, ilm_vp_logits(ilm_vp(side), records))
    assert prompt.stated_utility == 0.61


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("method", "side", "zoom", "records", "options"),
    [
        (LINEAR, 20, None, DIGITS, {}),
        (LINEAR, 32, None, DIGITS, {"resize": 32}),
        (FREQUENCY, 15, None, PHOTOS, {"antialias": False}),
        ("semantic_mapping", 20, 0.77, PHOTOS, {"antialias": True, "resize": 20}),
        (LINEAR, 20, 1.3, DIGITS, {"resize": 20}),
    ],
)
def test_an_autovp_checkpoint_answers_as_in_their_pipeline(method, side, zoom, records, options, device):
    checkpoint = autovp(method, side, zoom)
    prompt = opened(checkpoint, records, device=device, **options)
    assert_answers(prompt, records, autovp_logits(checkpoint, records, side, options.get("antialias", True)))


@pytest.mark.parametrize("device", DEVICES)
def test_a_records_gradient_passes_through_the_sigmoid_and_covers_the_linear_layer(device):
    checkpoint = autovp()
    (ours,) = opened(checkpoint, device=device).gradients(DIGITS[:3])
    learnt = [value.requires_grad_() for part in ("perturb_dict", "outmap_dict") for value in checkpoint[part].values()]
    for row, found in enumerate(ours):
        record = DIGITS[row : row + 1]
        loss = functional.cross_entropy(autovp_logits(checkpoint, record), torch.tensor(record.y))
        delta, weight, bias = torch.autograd.grad(loss, learnt)
        expected = delta[frame(6, 20) == 1], torch.column_stack([weight, bias]).flatten()
        for part, whole in zip(np.split(found, [len(expected[0])]), expected, strict=True):
            assert np.linalg.norm(part - whole.numpy()) < 0.01 * whole.norm()


def test_shadows_default_to_the_projects_training_and_the_files_rates():
    first = shadow(opened(ilm_vp(), backbone="resnet18")).options
    second = shadow(opened(autovp(FREQUENCY))).options
    shared = {"epochs": 200, "optimizer": "adam", "schedule": "steps", "warmup_steps": 0, "precision": "float32"}
    assert first.training == Training(**shared, learning_rate=0.02, remap_epochs=1)
    assert second.training == Training(**shared, learning_rate=0.001, weight_decay=1e-5)
    assert (first.label_map, second.label_map, second.outputs_per_class) == ("frequency", "frequency", 3)
    assert open_prompt(DIGITS, template="ilm-vp", image_size=SIZE, resize=20).options.training.peak_rate == 0.01


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("method", [LINEAR, FREQUENCY])
def test_a_shadow_takes_the_steps_of_a_plain_loop(method, device):
    checkpoint = autovp(method)
    settings = {"epochs": 3, "optimizer": "sgd", "learning_rate": 0.5 if method == FREQUENCY else 0.002}
    ours = fitted(shadow(opened(checkpoint, device=device), **settings, remap_epochs=2), DIGITS).parameters
    delta, start = torch.zeros(3, SIZE, SIZE, requires_grad=True), training.initial_layer(0, 10, 1000)
    layer = start.clone().requires_grad_()
    optimizer = torch.optim.SGD([delta, layer], settings["learning_rate"], momentum=0.9, weight_decay=1e-5)
    schedule = torch.optim.lr_scheduler.MultiStepLR(optimizer, [1, 2])
    checkpoint |= {"perturb_dict": {"delta": delta}, "outmap_dict": {"weight": layer[:, :-1], "bias": layer[:, -1]}}
    for epoch in range(3):
        if method == FREQUENCY and epoch != 1:
            outputs = autovp_logits(checkpoint | {"output_mapping": [[n] for n in range(1000)]}, DIGITS)
            checkpoint["output_mapping"] = frequency_map(outputs.argmax(dim=1).numpy(), DIGITS.y, 10, 1000, 3).tolist()
        optimizer.zero_grad()
        functional.cross_entropy(autovp_logits(checkpoint, DIGITS), torch.tensor(DIGITS.y)).backward()
        optimizer.step()
        schedule.step()
    assert (torch.tensor(ours["prompt"]).flatten() - delta[frame(6, 20) == 1]).norm() < 0.02 * delta.norm()
    if method == LINEAR:
        assert (torch.tensor(ours["linear"]) - layer).norm() < 0.02 * (layer - start).norm()
    else:
        assert ours["label_map"].tolist() == checkpoint["output_mapping"]


@pytest.mark.parametrize(("checkpoint", "side"), [(ilm_vp(), 20), (autovp(), 20), (autovp(side=32), 32)])
def test_a_resumed_shadow_keeps_its_label_map_or_layer(monkeypatch, checkpoint, side):
    monkeypatch.setattr(training, "SECONDS_BETWEEN_SAVES", 0)
    blank = shadow(opened(checkpoint, backbone="resnet18", resize=side), epochs=2, batch_size=6, learning_rate=3)
    saved = []
    (whole,) = blank.train(DIGITS, [TrainingJob(np.arange(12), 3, save_progress=saved.append)])
    (resumed,) = blank.train(DIGITS, [TrainingJob(np.arange(12), 3, saved[2])])
    assert all(np.array_equal(resumed[name], value) for name, value in whole.items())


def test_shadows_that_share_their_passes_keep_their_own_layers():
    blank = shadow(opened(autovp()), epochs=1, optimizer="sgd")
    jobs, results = [TrainingJob(np.arange(8), 0), TrainingJob(np.arange(8, 20), 1)], []
    for cohort_size in (1, 8):
        trainer = training.Trainer(blank.pipeline, blank.options.training, torch.float32)
        trainer.cohort_size = cohort_size
        results.append([parameters["linear"] for parameters in trainer.train(DIGITS, jobs, None)])
    for job, alone, together in zip(jobs, *results, strict=True):
        moved = alone - training.initial_layer(job.seed, 10, 1000).numpy()
        assert np.linalg.norm(together - alone) < 0.02 * np.linalg.norm(moved)


def test_a_class_takes_several_outputs_in_the_order_that_its_images_favour_them():
    favourites, labels = np.array([7, 7, 7, 4, 4, 7, 2]), np.array([1, 1, 1, 1, 1, 0, 0])
    assert frequency_map(favourites, labels, classes=2, outputs=9, each=2).tolist() == [[2, 0], [7, 4]]


def test_a_scan_trains_shadows_for_a_checkpoint_and_holds_it_to_its_accuracy():
    torch.save(ilm_vp(), "best.pth")
    records = digit_records(120)
    report = scanner.scan(
        target={"path": "best.pth", "backbone": "resnet18", "training": {"epochs": 2}},
        members=(records.inputs[:60], records.y[:60]),
        non_members=(records.inputs[60:], records.y[60:]),
        probes=["membership.metric"],
    )
    assert report.verdict == "inconclusive"
    assert "claims an accuracy of 61" in " ".join(report.results[0].reasons)


@pytest.mark.parametrize(
    ("checkpoint", "records", "question"),
    [
        (ilm_vp(), DIGITS, r"target\.backbone to the --network"),
        (autovp() | {"pretrained_model": "densenet"}, DIGITS, r'target\.backbone.*"densenet"'),
        (autovp(zoom=1.3), DIGITS, r"target\.resize.*128"),
        (autovp() | {"perturb_dict": {"delta": noise(3, SIZE, SIZE)}}, DIGITS, r"target\.resize"),
        (autovp(), PHOTOS, r"target\.antialias"),
        (autovp(), Records(DIGITS.inputs[:2], np.array([0, 1]), modality="images"), "has 10, and the records have 2"),
    ],
)
def test_what_a_checkpoint_leaves_open_is_asked_for(checkpoint, records, question):
    with pytest.raises(InputError, match=question):
        opened(checkpoint, records)


@pytest.mark.parametrize(
    ("options", "both"),
    [
        ({"backbone": "resnet50"}, r"resnet50\.tv2_in1k.*resnet18\.tv_in1k"),
        ({"resize": 24}, "says 24.*says 20"),
        ({"classes": 5}, "has 10.*says 5"),
        ({"label_map": "first-n"}, "first-n.*linear"),
    ],
)
def test_a_recipe_that_disagrees_with_a_checkpoint_is_refused_naming_both(options, both):
    with pytest.raises(InputError, match=both):
        opened(autovp(), **options)


def with_prompt(**tensors):
    return ilm_vp() | {"visual_prompt_dict": ilm_vp()["visual_prompt_dict"] | tensors}


@pytest.mark.parametrize(
    ("checkpoint", "cause"),
    [
        (ilm_vp() | {"optimizer_dict": {"param_groups": [{"momentum": 0.9}]}}, "CLIP"),
        (autovp() | {"pretrained_model": "clip_large"}, "CLIP"),
        (with_prompt(mask=torch.ones(3, SIZE, SIZE).tril()), "square hole"),
        (with_prompt(mask=torch.ones(3, 8, 8)), "damaged"),
        (with_prompt(program=torch.ones(7)), "damaged"),
        (ilm_vp() | {"mapping_sequence": torch.rand(10)}, "damaged"),
        (ilm_vp() | {"mapping_sequence": torch.arange(995, 1005)}, "only 1000 outputs"),
        (ilm_vp() | {"mapping_sequence": torch.zeros(10, dtype=torch.int64)}, "10 different outputs"),
        (ilm_vp() | {"best_acc": 61.0}, "not a fraction"),
        ({"perturb_dict": {}}, "damaged"),
        (autovp() | {"pretrained_model": None}, "damaged"),
        (autovp(zoom=torch.nan), "NaN"),
        (autovp() | {"outmap_dict": {"layers.weight": noise(10, 1000), "layers.bias": noise(10) / 0}}, "NaN"),
        (autovp() | {"outmap_dict": {"layers.weight": noise(10, 512), "layers.bias": noise(10)}}, "reads 512"),
        (autovp(FREQUENCY) | {"output_mapping": None}, "damaged"),
        (autovp(FREQUENCY) | {"output_mapping": [[1], [2, 3]]}, "more outputs than others"),
        (autovp() | {"mapping_method": "bayesian"}, "bayesian"),
        (autovp() | {"extra": Path("anything")}, "--trust-code"),
    ],
)
def test_a_checkpoint_that_cannot_be_applied_is_refused_with_the_cause(checkpoint, cause):
    with pytest.raises(InputError, match=cause):
        opened(checkpoint, backbone="resnet18")
