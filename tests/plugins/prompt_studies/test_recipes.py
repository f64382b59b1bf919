import functools
import json

import pytest

import published
import scanner
from pages import ROOT, commands, examples
from scanner.inputs.combinations import expand
from scanner.inputs.recipe import draft
from scanner_plugins.datasets import finding
from scanner_plugins.prompt_studies import EXPERIMENTS
from scanner_plugins.visual_prompt.options import PromptOptions

NAMES = [f"prompt-{name}{scale}" for name in EXPERIMENTS for scale in ("", "-small")]
NOT_HERE = {"bit-m", "vit-b"}
"""Their weights are too large to fetch for a test."""


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("datasets")
    published.cifar10(folder, each=10)
    published.celeba(folder / "CelebA", count=96)
    published.utkface(folder, count=80)
    published.afad(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(finding, "read", functools.cache(finding.read))
        yield folder


def scans(name):
    """The recipe of each combination of its sweep."""
    whole = draft(name, {})
    tables = [whole.but(settings).table for settings in expand(whole)[0]]
    return [{key: value for key, value in table.items() if key != "sweep"} for table in tables]


def shrunk(table, root):
    """For a few dozen records, and on a backbone that can be had. Scans that differ only in training become one."""
    table["data"]["root"] = str(root)
    for model in (table["target"], table.get("shadow", {})):
        model.update({"backbone": "rn18"} if model.get("backbone") in NOT_HERE else {})
        model.pop("training", None)
    if "split" in table["data"]:
        table["data"]["split"]["size"] = 10
    for probe in (probe for probe in table["probes"] if probe["kind"] == "property"):
        sizes = probe["properties"]["size"]
        probe["properties"]["size"] = list(range(2, 2 + len(sizes))) if isinstance(sizes, list) else 3
        probe.update(shadows=4, held_out=4)
    return json.dumps(table)


@pytest.mark.parametrize("name", NAMES)
def test_every_scan_of_a_recipe_is_valid_and_plans_on_the_publishers_layouts(name, root):
    for table in scans(name):
        scanner.Recipe.model_validate(table)
        PromptOptions.parse({key: value for key, value in table["target"].items() if key != "kind"})
        for probe in table["probes"]:
            scanner.plugins().configured(scanner.ProbeSpec, probe)
    for text in {shrunk(table, root) for table in scans(name)}:
        scanner.check(json.loads(text))


@pytest.mark.parametrize(
    "figures",
    [(6, 7, 9, 10, 11, 12, 14, 17), ("3a", "3b", 5)],
)
def test_small_recipes_meet_in_one_setting_so_that_they_share_prompts(figures):
    def trainings(figure):
        tables = scans(f"prompt-figure-{figure}-small")
        return {json.dumps([t["target"], t["data"], t["probes"][0].get("properties")], sort_keys=True) for t in tables}

    assert set.intersection(*map(trainings, figures))


def test_the_page_names_every_experiment():
    page = (ROOT / "docs/prompt-paper.md").read_text()
    assert [name for name in EXPERIMENTS if f"`prompt-{name}`" not in page] == []


def test_the_pages_example(root, cli, tmp_path):
    (tmp_path / "datasets").symlink_to(root)
    quick = ["data.split.size=10", "target.training.epochs=1", "sweep.repeats=1", "executor.workers=1"]
    scan, drops = (words[1:] for words, _ in commands(examples("prompt-paper.md", "sh")[0]))
    done = cli(*scan, "--probe=membership.metric", *(f"--set={setting}" for setting in quick))
    assert done.exit_code == 0, done.output
    assert "membership.metric (modified_entropy)" in cli(*drops).stdout
