"""From training to verdict, through the commands."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

import scanner
from models import auc_of, digit_groups, figures
from prompts import digit_records, small_prompt
from scanner.testing import fitted

RECIPE = """
[target]
kind = "visual-prompt"
image_size = 32
prompt_size = 6
[target.training]
epochs = 2
optimizer = "adam"
batch_size = 32
warmup_steps = 0
[data]
members = "in.npz"
non_members = "out.npz"
"""
_, FIRST, SECOND = digit_groups(100, 300, 300, images=True)
LOSS_ONLY = ["membership.loss"]


@pytest.fixture(scope="module")
def prompt():
    """Trained on the 100 digits that are in neither FIRST nor SECOND."""
    records = digit_records(100)
    return fitted(small_prompt(records, training={"epochs": 80, "batch_size": 50, "precision": "auto"}), records)


def test_the_gradient_attack_learns_from_a_shadow_and_catches_the_prompt(prompt):
    (members,) = digit_groups(100, images=True)
    groups = {"members": members, "non_members": FIRST, "population": SECOND}
    probe = {"kind": "membership.gradient", "learning_rates": [1e-3, 1e-9], "epochs": 40}
    (finding,) = scanner.scan(target=prompt, **groups, probes=[probe]).results[0].findings
    assert finding.metrics["auc"].low > 0.5
    assert finding.facts == {"learning_rate": 1e-3}


@pytest.fixture
def prompt_recipe():
    for name, (images, labels) in zip(("in", "out"), digit_groups(64, 64, images=True), strict=True):
        np.savez(f"{name}.npz", images=images, labels=labels)
    Path("audit.toml").write_text(RECIPE)
    return "audit.toml"


def test_two_groups_that_the_prompt_never_saw_give_no_leak_found(prompt):
    assert scanner.scan(target=prompt, members=FIRST, non_members=SECOND, probes=LOSS_ONLY).verdict == "no_leak_found"


def test_shifted_groups_are_inconclusive_and_the_shift_is_named(prompt):
    report = scanner.scan(target=prompt, members=FIRST, non_members=(SECOND[0] // 2, SECOND[1]), probes=LOSS_ONLY)
    assert report.verdict == "inconclusive"
    assert report.results[0].p_value < 0.01  # Without the checks, this would have been an accusation.
    assert "lower among the non-members" in " ".join(report.results[0].reasons)


def test_a_checkpoint_that_scores_far_below_its_own_claim_looks_misconfigured(prompt):
    prompt.save(Path("prompt.safetensors"))
    frame = safetensors.torch.load_file("prompt.safetensors")["prompt"][None]
    pads = {"pad_up": frame[:, :, :6], "pad_down": frame[:, :, -6:]}
    pads |= {"pad_left": frame[:, :, 6:-6, :6], "pad_right": frame[:, :, 6:-6, -6:]}
    accuracy = (prompt.predict(digit_records(700)[400:]).argmax(axis=1) == SECOND[1]).mean()
    torch.save({"state_dict": pads, "best_acc1": 100 * float(accuracy)}, "model_best.pth.tar")
    right, wrong = (
        scanner.scan(
            target={"path": "model_best.pth.tar", "backbone": "rn18", "resize": resize},
            members=FIRST,
            non_members=SECOND,
            probes=LOSS_ONLY,
        )
        for resize in (32, 48)
    )
    assert (right.verdict, wrong.verdict) == ("no_leak_found", "inconclusive")
    assert "Its file claims" in wrong.results[0].reasons[0]


def test_a_trained_file_scans_as_the_recipe_does_and_a_new_file_of_that_name_anew(prompt_recipe, cli):
    one_line = ("scan", "--target", "p.safetensors", "--members", "in.npz", "--non-members", "out.npz", "--json")
    assert cli("train", prompt_recipe, "--out", "p.safetensors").exit_code == 0
    first = scanner.Report.model_validate_json(cli(*one_line).stdout)
    from_recipe = scanner.scan(prompt_recipe)
    assert figures(first) == figures(from_recipe)

    retrain = ("train", prompt_recipe, "--set", "seed=1", "--out", "p.safetensors")
    assert cli(*retrain).exit_code == 2
    assert cli(*retrain, "--overwrite").exit_code == 0
    second = scanner.Report.model_validate_json(cli(*one_line, "--probe=membership.loss").stdout)
    assert second.target["sha256"] != first.target["sha256"]
    (earlier,) = (finding for finding in first.results[0].findings if finding.probe == "membership.loss")
    assert auc_of(second) != earlier.metrics["auc"].value


def test_a_killed_training_resumes_and_writes_the_same_file(prompt_recipe, monkeypatch):
    code = "import scanner.cli as c, scanner_plugins.visual_prompt.training as t; t.SECONDS_BETWEEN_SAVES = 0; c.main()"
    command = [sys.executable, "-c", code, "train", prompt_recipe, "--set", "target.training.epochs=12", "--out"]
    cache = scanner.cache_folder("models")
    with subprocess.Popen([*command, "killed.safetensors"], stderr=subprocess.DEVNULL) as process:
        while not list(cache.glob("[!.]*.partial.npz")) and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert not Path("killed.safetensors").exists()
    assert (
        "Resuming"
        in subprocess.run([*command, "resumed.safetensors"], capture_output=True, text=True, check=True).stderr
    )
    monkeypatch.setenv("SCANNER_CACHE", "another")
    scanner.train(prompt_recipe, settings={"target.training.epochs": 12}).save("unbroken.safetensors")
    assert Path("resumed.safetensors").read_bytes() == Path("unbroken.safetensors").read_bytes()


def test_training_that_diverges_is_said_so(prompt_recipe, cli):
    training = "{epochs = 2, learning_rate = 1e30, weight_decay = 1, warmup_steps = 0}"
    result = cli("scan", prompt_recipe, "--set", f"target.training={training}")
    assert result.exit_code == 2
    assert "diverged" in result.stderr
