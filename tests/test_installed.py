"""The package as a user gets it: from a wheel, in a new environment, away from the checkout."""

import json
import os
import shutil
import site
import subprocess
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from pages import ROOT, blocks, commands, named_file


class Environment:
    """It borrows the libraries of this one, so that nothing is downloaded, and has the scanner from its own wheel."""

    def __init__(self, folder):
        venv.create(folder, symlinks=True)
        paths = sysconfig.get_paths("venv", {"base": folder})
        self.scripts, self.site = Path(paths["scripts"]), Path(paths["purelib"])
        # Searched last, and without their own .pth files, so the editable install stays out.
        (self.site / "borrowed.pth").write_text("\n".join(site.getsitepackages()))

    def run(self, program, *arguments, exits=0):
        offline = {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0"}  # pip reads that 0 as "do not isolate".
        variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | offline
        done = subprocess.run(
            [self.scripts / program, *arguments], env=variables, capture_output=True, text=True, check=False
        )
        assert done.returncode == exits, done.stdout + done.stderr
        return done


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    source, environment = tmp_path_factory.mktemp("source"), Environment(tmp_path_factory.mktemp("environment"))
    unwanted = shutil.ignore_patterns(".*", "build", "*.egg-info", "scanner-*", "__pycache__")
    shutil.copytree(ROOT, source, ignore=unwanted, dirs_exist_ok=True)
    environment.run("python", "-m", "pip", "install", "--no-deps", "--no-compile", "--ignore-installed", source)
    shutil.rmtree(source)
    return environment


def findings(run):
    return json.loads(Path(run, "report.json").read_text())["results"][0]["findings"]


def apply(diff):
    path, changes = named_file(diff)
    old, new = ("".join(line[1:] for line in changes.splitlines(True) if line[0] != sign) for sign in "+-")
    assert path.read_text().count(old) == 1
    path.write_text(path.read_text().replace(old, new))


def test_the_tutorial_takes_a_generated_plugin_through_a_scan_shadows_a_defence_and_a_wheel(installed):
    where = installed.run("python", "-c", "import scanner_plugins; print(scanner_plugins.__file__)")
    assert where.stdout.startswith(str(installed.site))
    printed = {}
    for language, text in blocks("tutorial.md"):
        if language == "diff":
            apply(text)
        else:
            printed |= {words[1]: installed.run(*words, exits=code).stdout for words, code in commands(text)}
    assert "margin" in printed["list"].split()
    assert "margin" in Path("first/report.html").read_text()

    (first,), (second,), defended = map(findings, ("first", "second", "defended"))
    assert [(one["probe"], one["attacker"]) for one in defended] == [("margin", "naive"), ("margin", "adaptive")]
    first, second, *defended = (one["metrics"]["auc"] for one in (first, second, *defended))
    assert 0.6 < first["value"] < second["value"]
    assert all(one["high"] < second["low"] for one in defended)

    (wheel,) = Path("dist").iterdir()
    with zipfile.ZipFile(wheel) as archive:
        assert "scanner_margin/recipe.toml" in archive.namelist()
        assert b"Requires-Dist" not in archive.read("scanner_margin-0.1.0.dist-info/METADATA")


def test_the_demo_finds_its_leak_and_leaves_a_recipe_to_edit(installed, cli, caplog):
    # The target trains as it ships. Its shadows and the other groups are cut short.
    shipped = installed.site / "scanner_plugins/visual_prompt/demo.toml"
    recipe = shipped.read_text() + "\n[shadow]\nsize = 20\ntraining.epochs = 1\n"
    for group, rows in (("non_members", 200), ("population", 40)):
        recipe = recipe.replace(f'"{group}.npz"', f'{{ path = "{group}.npz", rows = ":{rows}" }}')
    shipped.write_text(recipe)
    assert installed.run("scanner", "demo", "--out", "demo").stdout.split()[0] == "LEAK"
    assert findings("demo")[0]["metrics"]["auc"]["low"] > 0.55
    assert "Leak found" in Path("demo/report.html").read_text()
    installed.run("scanner", "demo", "--out", "demo", exits=2)

    gated = cli("scan", "demo/recipe.toml", "--set=gate.max_auc=0.55", "--probe=membership.loss")
    assert gated.exit_code == 1
    assert "Gate failed" in gated.stdout
    assert "Reusing" in caplog.text
