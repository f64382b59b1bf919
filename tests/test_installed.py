"""The package as a user gets it: from a wheel, away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_demo_finds_its_leak_and_leaves_a_recipe_to_edit(tmp_path):
    shutil.copytree(ROOT, "source", ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "scanner-*"))
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", "site", "./source"], check=True
    )
    shutil.rmtree("source")

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        return subprocess.run(
            [sys.executable, *arguments], env=environment, capture_output=True, text=True, check=False
        )

    assert python("-c", "import scanner_plugins as p; print(p.__file__)").stdout.startswith(str(tmp_path))
    demo = python("site/bin/scanner", "demo", "--out", "demo")
    assert demo.returncode == 0, demo.stderr
    assert demo.stdout.split()[0] == "LEAK"
    assert json.loads(Path("demo/report.json").read_text())["results"][0]["findings"][0]["metrics"]["auc"]["low"] > 0.55
    assert "Leak found" in Path("demo/report.html").read_text()
    assert python("site/bin/scanner", "demo", "--out", "demo").returncode == 2

    gated = python("site/bin/scanner", "scan", "demo/recipe.toml", "--set=gate.max_auc=0.55", "--probe=membership.loss")
    assert gated.returncode == 1
    assert "Gate failed" in gated.stdout
    assert "Reusing" in gated.stderr
