"""The docs' examples, run as they stand."""

import importlib
import re
from pathlib import Path

import numpy as np
import pytest

import scanner
from models import digit_groups

ROOT = Path(__file__).parents[1]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


@pytest.fixture
def demo_like_folder():
    groups = digit_groups(40, 40, 80, images=True)
    for name, (images, labels) in zip(("members", "non_members", "population"), groups, strict=True):
        np.savez(f"{name}.npz", images=images, labels=labels)
    target = '[target]\nkind = "visual-prompt"\nimage_size = 32\nprompt_size = 4\ntraining.epochs = 1\n'
    Path("recipe.toml").write_text(target + '[data]\nmembers = "members.npz"\nnon_members = "non_members.npz"\n')


def test_the_python_example_and_the_full_recipe(demo_like_folder):
    exec(examples("scanning.md", "python")[0], {})
    assert Path("short-run/report.html").exists()
    Path("my-prompt.safetensors").rename("prompt.safetensors")
    Path("full.toml").write_text(examples("scanning.md", "toml")[0])
    (result,) = scanner.scan("full.toml").results
    assert (len(result.findings), len(result.gate.limits)) == (4, 2)


def test_the_example_plugin_finds_a_leak(guilty, register, monkeypatch, tmp_path):
    Path("margin_probe.py").write_text(examples("plugins.md", "python")[0])
    monkeypatch.syspath_prepend(tmp_path)
    scanner.plugins().add(importlib.import_module("margin_probe"), "the docs")
    assert scanner.scan(**guilty, probes=["membership.margin"]).verdict == "leak"


def test_links_lead_to_files():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    links = [page.parent / link for page in pages for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert len(links) > 10
    assert [link for link in links if not link.exists()] == []
