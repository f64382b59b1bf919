"""The docs' examples, run as they stand."""

import dataclasses
import importlib
import re
import sys
from pathlib import Path
from typing import get_protocol_members, is_protocol

import numpy as np
import pytest
import yaml

import scanner
from models import digit_groups
from pages import ROOT, commands, examples, named_file
from scanner import capabilities, defenses, testing
from sensors import case, readings, serving


@pytest.fixture
def demo_like_folder():
    groups = digit_groups(40, 40, 80, images=True)
    for name, (images, labels) in zip(("members", "non_members", "population"), groups, strict=True):
        np.savez(f"{name}.npz", images=images, labels=labels)
    target = '[target]\nkind = "visual-prompt"\nimage_size = 32\nprompt_size = 4\ntraining.epochs = 1\n'
    data = '[data]\nmembers = "members.npz"\nnon_members = "non_members.npz"\n'
    Path("recipe.toml").write_text(target + data + '[[probes]]\nkind = "membership.loss"\n')


def test_the_python_example_and_the_full_recipe(demo_like_folder):
    exec(examples("scanning.md", "python")[0], {})
    assert Path("short-run/report.html").exists()
    Path("my-prompt.safetensors").rename("prompt.safetensors")
    Path("full.toml").write_text(examples("scanning.md", "toml")[0])
    (result,) = scanner.scan("full.toml").results
    assert (len(result.findings), len(result.gate.limits)) == (4, 2)


def save_toy_groups(each, training=0):
    """Returns that many records, of which the members are the first."""
    pool = testing.toy_records(2 * each + training)
    for name, records in {"non_members": pool[:each], "members": pool[each : 2 * each]}.items():
        np.savez(f"{name}.npz", inputs=records.inputs, labels=records.y)
    return pool[each : each + training]


def run_commands(page, cli):
    for (program, *arguments), code in commands("".join(examples(page, "sh"))):
        done = cli(*arguments)
        assert (program, done.exit_code) == ("scanner", code), done.output


@pytest.fixture
def example_plugins(register, monkeypatch, tmp_path):
    files = dict(map(named_file, examples("plugins.md", "python") + examples("plugins.md", "toml")))
    for path, text in files.items():
        path.write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    modules = [path.stem for path in files if path.suffix == ".py"]
    for name in modules:
        scanner.plugins().add(importlib.import_module(name), "the docs")
    yield
    for name in modules:
        del sys.modules[name]


def test_the_example_probe_and_defence_conform(example_plugins):
    testing.check_probe("membership.margin")
    testing.check_defense("laplace-noise")


def test_the_example_recipes_and_executor(example_plugins, cli, monkeypatch):
    save_toy_groups(150)
    run_commands("plugins.md", cli)
    counts, module = [], sys.modules["in_turn"]
    execute = module.execute
    monkeypatch.setattr(module, "execute", lambda work, options: counts.append(work.count) or execute(work, options))
    report = scanner.scan("audit.toml", probes=["membership.metric"], settings={"executor": "in-turn"})
    assert (report.verdict, report.recipe["target"]) == ("leak", {"kind": "toy", "epochs": 300})
    assert sum(counts) > 0


def test_the_reference_leaves_out_no_hook_capability_or_field():
    protocols = [value for module in (capabilities, defenses) for value in vars(module).values() if is_protocol(value)]
    handed_over = (scanner.ProbeContext, scanner.Evidence, scanner.StudyContext, scanner.Work)
    names = {f"scanner_{kind}" for kind in scanner.KINDS} | {*testing.__all__}
    names |= {one.__name__ for one in (*protocols, *scanner.KINDS.values())}
    names |= {member for protocol in protocols for member in get_protocol_members(protocol)}
    names |= {field.name for one in (*scanner.KINDS.values(), *handed_over) for field in dataclasses.fields(one)}
    assert names - set(re.findall(r"`(\w+)[`(]", (ROOT / "docs/plugins.md").read_text())) == set()


def test_the_catalogue_is_up_to_date(cli):
    is_current = cli("catalogue").stdout == (ROOT / "docs/catalogue.md").read_text()
    assert is_current, "A spec has changed. With no other plugin installed, run: scanner catalogue > docs/catalogue.md"


def test_the_gate_passes_a_sound_model_and_stops_one_that_leaks(cli):
    path, recipe = named_file(*examples("ci.md", "toml"))
    path.write_text(recipe)
    steps = yaml.safe_load(*examples("ci.md", "yaml"))["jobs"]["privacy"]["steps"]
    (scan,) = (step["run"] for step in steps if step.get("run", "").startswith("scanner "))
    testing.fitted(testing.ToyClassifier(), save_toy_groups(600, training=3000)).save("model.npz")
    run_commands("ci.md", cli)

    save_toy_groups(150)
    assert cli("train", path, "--out", "model.npz", "--overwrite").exit_code == 0
    assert cli(*scan.split()[1:], "--overwrite").exit_code == 1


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
