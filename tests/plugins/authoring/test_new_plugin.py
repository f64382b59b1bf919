"""tests/test_installed.py installs a generated plugin. Here it is loaded in place."""

import importlib
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from sklearn.tree import DecisionTreeClassifier

import scanner
from models import digit_groups
from pages import ROOT


@pytest.fixture
def generate(cli, register, monkeypatch):
    def make(*words):
        done = cli("new-plugin", *words)
        assert done.exit_code == 0, done.output
        (project,) = Path.cwd().glob("*/pyproject.toml")
        (package,) = tomllib.loads(project.read_text())["project"]["entry-points"]["scanner.plugins"].values()
        monkeypatch.syspath_prepend(project.parent / "src")
        scanner.plugins().add(importlib.import_module(package), package)
        return project.parent

    yield make
    for name in [name for name, module in sys.modules.items() if str(Path.cwd()) in str(vars(module).get("__file__"))]:
        del sys.modules[name]


def test_its_probe_is_short_and_tidy_and_its_own_tests_pass(generate):
    folder = generate("my-probe")
    assert len((folder / "src/scanner_my_probe/probe.py").read_text().splitlines()) < 30
    subprocess.run(
        [sys.executable, "-m", "ruff", "check", "--config", ROOT / "pyproject.toml", "--ignore=I"], check=True
    )
    tests = [test for name, test in runpy.run_path(folder / "tests/test_probe.py").items() if name.startswith("test_")]
    assert len(tests) == 3
    for test in tests:
        test()


def test_its_probe_takes_two_classes_with_probabilities_of_zero(generate):
    generate("mine")
    members, non_members = ((inputs, labels % 2) for inputs, labels in digit_groups(100, 100))
    tree = DecisionTreeClassifier(random_state=0).fit(*members)
    report = scanner.scan(target=tree, members=members, non_members=non_members, probes=[{"kind": "mine", "rivals": 3}])
    assert report.results[0].findings[0].metrics["auc"].value > 0.5


NAMES = {
    "my_probe": "my_probe",
    "MyProbe": "MyProbe",
    "My Probe": "my-probe",
    "membership.margin": "membership.margin",
    "3d-attack": "3d-attack",
    "class": "class",
    "numpy": "numpy",
    "scanner-extra": "scanner-extra",
    "./mine/": "mine",
    'Größe "été"!': "grosse-ete",
}


@pytest.mark.parametrize(("typed", "name"), NAMES.items())
def test_names_as_people_type_them(generate, typed, name):
    assert generate(*typed.split()).name == name
    assert callable(scanner.plugins().get(scanner.ProbeSpec, name).load())
    assert tomllib.loads(scanner.plugins().get(scanner.RecipeSpec, name).path.read_text())["probes"] == [{"kind": name}]


REFUSED = {
    "cap": "in use, for a probe of scanner_plugins.cap",
    "Membership.Loss": '"membership.loss" is in use',
    "cap-table-2": "in use, for a recipe",
    "plugins": "installed package scanner_plugins",
    "scanner": "installed package scanner",
    "../elsewhere": "is a path",
    "": "cannot name a package",
    "探针": "cannot name a package",
    "x" * 300: "cannot name a package",
}


@pytest.mark.parametrize(("typed", "cause"), REFUSED.items(), ids=lambda text: text[:20])
def test_a_name_that_cannot_be_used_is_refused_and_leaves_nothing(cli, typed, cause):
    done = cli("new-plugin", typed)
    assert (done.exit_code, list(Path().iterdir())) == (2, [])
    assert cause in done.stderr


def test_nothing_is_overwritten(cli):
    assert "--editable ./mine" in cli("new-plugin", "mine").stdout
    (probe := Path("mine/src/scanner_mine/probe.py")).write_text("# An afternoon's work.")
    assert cli("new-plugin", "mine").exit_code == 2
    assert probe.read_text() == "# An afternoon's work."
