"""The docs' examples, run as they stand."""

import importlib
import re
from pathlib import Path

import numpy as np
import pytest

import scanner
from models import digit_groups
from sensors import case, readings, serving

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


def test_the_forest_example(capsys):
    exec(examples("classifiers.md", "python")[0], {})
    assert capsys.readouterr().out.startswith("LEAK")


def test_links_lead_to_files():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    links = [page.parent / link for page in pages for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert len(links) > 10
    assert [link for link in links if not link.exists()] == []


def test_the_study(cli):
    readings(2400).to_csv("series.csv", index=False)
    Path("study.toml").write_text(examples("scanning.md", "toml")[1])
    assert cli("scan", "study.toml").exit_code == 0
    assert Path("scanner-run/report.html").read_text().count("data.split.innocent = ") == 4 + 8


def test_the_endpoints_table_and_the_distance(monkeypatch):
    def respond(body, number):
        return {"predictions": [{"values": values} for values in case()[1].ask(body["instances"]).tolist()]}

    monkeypatch.setenv("VENDOR_TOKEN", "secret")
    Path("recipe.toml").write_text(examples("generators.md", "toml")[0] + examples("cap.md", "toml")[0])
    data = {
        "data.window": 12,
        "data.key_length": 6,
        "data.offset": 0,
        "probes.cap.references": 0,
        "probes.cap.rounds": 1,
    }
    with serving(respond) as server:
        report = scanner.scan("recipe.toml", target=server.url, suspects=readings(240), settings=data)
    assert report.results[0].shortlist.kind == "leads"
    assert server.seen[0]["headers"]["Authorization"] == "Bearer secret"
