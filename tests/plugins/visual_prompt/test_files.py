import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import safetensors
import safetensors.numpy
import timm
import torch
from PIL import Image
from torchvision import transforms

from prompts import digit_records, open_prompt, small_prompt
from scanner import InputError, Records, TargetContext
from scanner.testing import fitted

RECORDS = digit_records(24)


@pytest.fixture(scope="module")
def prompt():
    return fitted(small_prompt(RECORDS), RECORDS)


@pytest.mark.parametrize("template", ["padding", "fixed-patch", "random-patch"])
def test_a_saved_prompt_needs_nothing_else_to_answer_as_before(template):
    settings = {"label_map": "frequency", "resize": 40, "mean": [0.5] * 3, "std": [0.5] * 3}
    before = fitted(small_prompt(RECORDS, template=template, **settings), RECORDS)
    before.save(Path("prompt.safetensors"))
    after = open_prompt(RECORDS, path="prompt.safetensors", device="cpu")
    assert np.array_equal(after.predict(RECORDS), before.predict(RECORDS))
    assert after.parameters["label_map"].tolist() != list(range(10))


@pytest.mark.parametrize(
    ("recipe", "both"),
    [
        ({"backbone": "resnet50.tv_in1k"}, r"resnet50\.tv_in1k.*resnet18\.tv_in1k"),
        ({"image_size": 64}, "says 64.*says 32"),
        ({"classes": 5}, "says 5.*says 10"),
        ({"training": {"epochs": 9}}, "says 9.*says 2"),
    ],
)
def test_a_recipe_that_disagrees_with_the_file_is_refused_naming_both(prompt, recipe, both):
    prompt.save(Path("prompt.safetensors"))
    with pytest.raises(InputError, match=both):
        open_prompt(RECORDS, path="prompt.safetensors", **recipe)


def test_a_local_backbone_must_have_the_weights_that_the_prompt_was_trained_for(prompt):
    prompt.save(Path("prompt.safetensors"))
    torch.save(timm.create_model("resnet18.tv_in1k", pretrained=True).state_dict(), "right.pth")
    torch.save(timm.create_model("resnet18").state_dict(), "wrong.pth")
    assert open_prompt(RECORDS, path="prompt.safetensors", backbone="right.pth").trained
    with pytest.raises(InputError, match=r"trained for resnet18\.tv_in1k, and .*wrong\.pth has other weights"):
        open_prompt(RECORDS, path="prompt.safetensors", backbone="wrong.pth")


def test_a_file_from_a_newer_release_is_refused(prompt):
    prompt.save(Path("prompt.safetensors"))
    header = {"model-privacy-scanner": json.dumps({"format": 99})}
    safetensors.numpy.save_file(safetensors.numpy.load_file("prompt.safetensors"), "new.safetensors", header)
    with pytest.raises(InputError, match="newer"):
        open_prompt(RECORDS, path="new.safetensors")


def test_a_sibling_starts_from_scratch_with_the_files_settings_and_the_shadows_changes(prompt):
    prompt.save(Path("prompt.safetensors"))
    blank = open_prompt(RECORDS, path="prompt.safetensors").blank(TargetContext(RECORDS), {"training": {"epochs": 7}})
    assert not blank.trained
    assert (blank.options.image_size, blank.options.training.optimizer, blank.options.training.epochs) == (
        32,
        "adam",
        7,
    )


@pytest.mark.parametrize(
    "change", [{"training": {"epochs": 3}}, {"training": {"precision": "bfloat16"}}, {"resize": 40}]
)
def test_whatever_changes_training_changes_the_cache_key(prompt, change):
    assert small_prompt(RECORDS).identity == prompt.identity != small_prompt(RECORDS, **change).identity


def bahng_checkpoint(state, path="model_best.pth.tar"):
    """As their code saves it after the warm-up, from several GPUs, under numpy 1."""
    optimizer = {"state": {}, "param_groups": [{"lr": np.cos(0.5) * 40, "params": [0]}]}
    state = {f"module.{name}": value for name, value in state.items()}
    torch.save({"epoch": 12, "state_dict": state, "best_acc1": torch.tensor(61.0), "optimizer": optimizer}, "cpu.pth")
    with zipfile.ZipFile("cpu.pth") as source, zipfile.ZipFile(path, "w") as copy:
        for name in source.namelist():
            data = source.read(name)
            if name.endswith("data.pkl"):
                assert b"X\x03\x00\x00\x00cpu" in data
                data = data.replace(b"X\x03\x00\x00\x00cpu", b"X\x06\x00\x00\x00cuda:0").replace(
                    b"numpy._core", b"numpy.core"
                )
            copy.writestr(name, data)
    return path


def test_a_bahng_frame_answers_as_in_their_pipeline():
    torch.manual_seed(0)
    pads = {name: torch.randn(1, 3, 30, 224) for name in ("pad_up", "pad_down")}
    pads |= {name: torch.randn(1, 3, 164, 30) for name in ("pad_left", "pad_right")}
    prompt = open_prompt(RECORDS, path=bahng_checkpoint(pads), backbone="rn18")
    steps = [transforms.Resize(256), transforms.CenterCrop(224), transforms.ToTensor()]
    prepare = transforms.Compose([*steps, transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))])
    images = torch.stack([prepare(Image.fromarray(image)) for image in RECORDS.inputs[:4]])
    images[:, :, :30] += pads["pad_up"]
    images[:, :, -30:] += pads["pad_down"]
    images[:, :, 30:-30, :30] += pads["pad_left"]
    images[:, :, 30:-30, -30:] += pads["pad_right"]
    expected = timm.create_model("resnet18.tv_in1k", pretrained=True).eval()(images)[:, :10].log_softmax(dim=1)
    assert prompt.predict(RECORDS[:4]) == pytest.approx(expected.detach().numpy(), abs=0.05)
    assert (prompt.stated_utility, prompt.options.training.epochs) == (0.61, 12)


def test_what_a_bahng_file_leaves_open_is_never_guessed():
    path = bahng_checkpoint({"patch": torch.ones(1, 3, 5, 5)})
    with pytest.raises(InputError, match=r"(?s)target\.backbone.*target\.template"):
        open_prompt(RECORDS, path=path)
    assert (
        open_prompt(RECORDS, path=path, backbone="rn18", template="fixed-patch", image_size=32).options.prompt_size == 5
    )


def test_code_in_a_checkpoint_does_not_run():
    class Trap:
        def __reduce__(self):
            return Path.touch, (Path("sprung"),)

    torch.save({"state_dict": {"patch": torch.ones(1, 3, 5, 5)}, "extra": Trap()}, "trap.pth")
    with pytest.raises(InputError, match="--trust-code"):
        open_prompt(RECORDS, path="trap.pth", backbone="rn18")
    assert not Path("sprung").exists()


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: path.write_bytes(b""), "cannot be read"),
        (lambda path: path.write_text("<html>Not found</html>"), "cannot be read"),
        (lambda path: torch.save({"fc.weight": torch.ones(2)}, path), "not a visual prompt.*fc.weight"),
        (lambda path: torch.save({"patch": torch.ones(7)}, path), "damaged"),
        (lambda path: torch.save({"patch": torch.full((1, 3, 2, 2), torch.nan)}, path), "NaN"),
    ],
)
def test_a_file_that_is_no_prompt_is_bad_input(write, cause):
    write(Path("bad.pth"))
    with pytest.raises(InputError, match=cause):
        open_prompt(RECORDS, path="bad.pth")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (
            {"prompt_size": 16, "resize": 20, "backbone": "resnet81"},
            r"(?s)whole of an image.*smaller than.*Did you mean",
        ),
        ({"label_map": [1, 2, 3]}, "10 different outputs"),
        ({"label_map": list(range(995, 1005))}, "only 1000 outputs"),
        ({"device": "cuda:99"}, "finds no"),
    ],
)
def test_options_that_do_not_fit_are_bad_input(options, cause):
    with pytest.raises(InputError, match=cause):
        small_prompt(RECORDS, **options)


def test_a_class_that_the_records_lack_keeps_its_output_in_a_bahng_file():
    path = bahng_checkpoint({"patch": torch.ones(1, 3, 5, 5)})
    records = Records(RECORDS.inputs[:3], np.array([0, 1, 3]), modality="images")
    assert open_prompt(records, path=path, backbone="rn18", template="fixed-patch", image_size=32).classes == tuple(
        "0123"
    )


def test_a_changed_bahng_prompt_is_saved_in_their_layout_with_no_trace_of_the_old_values():
    shapes = {"up": (4, 32), "down": (4, 32), "left": (24, 4), "right": (24, 4)}
    pads = {f"module.pad_{side}": torch.randn(1, 3, *shape) for side, shape in shapes.items()}
    torch.save({"state_dict": pads, "optimizer": {"state": pads}, "best_acc1": 90.0}, "model_best.pth.tar")
    theirs = open_prompt(digit_records(20), path="model_best.pth.tar", backbone="rn18")
    doubled = theirs.with_released({"prompt": 2 * theirs.released["prompt"]})
    doubled.save(Path(f"defended{doubled.suffix}"))
    saved = torch.load("defended.pth.tar")
    assert list(saved) == ["state_dict"]
    assert all(torch.equal(saved["state_dict"][name], 2 * pad) for name, pad in pads.items())
