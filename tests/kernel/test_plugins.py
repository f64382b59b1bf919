"""Third parties' plugins, sound and broken."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import scanner
from scanner import ExitCode

PROBE = """
import scanner

@scanner.hookimpl
def {hook}():
    return [scanner.ProbeSpec(name="{name}", summary="Mine.", implementation="nowhere:probe")]
"""


def list_probes_with(tmp_path, **sources):
    """Runs the real command with each source installed as a distribution of its own."""
    for name, source in sources.items():
        (tmp_path / f"{name}.py").write_text(source)
        (info := tmp_path / f"{name}-1.0.dist-info").mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[scanner.plugins]\nmembership = {name}\n")
    command = [sys.executable, "-m", "scanner", "list", "probes", "--json"]
    done = subprocess.run(
        command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True, text=True, check=True
    )
    return {card["name"]: card["plugin"] for card in json.loads(done.stdout)}, done.stderr


def test_broken_plugins_are_named_and_the_others_still_load(tmp_path):
    probes, warnings = list_probes_with(
        tmp_path,
        a_raises="import a_module_that_is_not_there",
        b_exits="raise SystemExit(0)",
        c_misspelt=PROBE.format(hook="scanner_probe", name="lost"),
        d_squatter=PROBE.format(hook="scanner_probes", name="membership.loss"),
        e_wrong_kind=PROBE.format(hook="scanner_checks", name="misplaced"),
        f_sound=PROBE.format(hook="scanner_probes", name="mine"),
    )
    assert {name for name in probes if not name.startswith("membership.")} == {"cap", "mine"}
    assert "model-privacy-scanner" in probes["membership.loss"]
    named = [line.split()[2] for line in warnings.splitlines()]
    assert named == ["a_raises", "b_exits", "c_misspelt", "d_squatter", "e_wrong_kind"]


def test_listing_imports_nothing_heavy():
    code = "import sys; from scanner.cli import root; root(['list'], standalone_mode=False); print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "membership.loss" in printed
    assert not {"torch", "numpy", "scipy", "pandas", "matplotlib"} & set(printed)


def test_every_registered_implementation_and_public_name_loads():
    specs = scanner.plugins().all(scanner.specs.CodeSpec)
    assert len(specs) > 15
    assert all(callable(spec.load()) for spec in specs)
    assert all(hasattr(scanner, name) for name in scanner.__all__)


FAULTY = {
    "crashes": lambda context, options: 1 / 0,
    "exits": lambda context, options: sys.exit(0),
    "returns NaN": lambda context, options: scanner.Evidence(np.full(len(context.records), np.nan)),
    "returns too few": lambda context, options: scanner.Evidence(np.zeros(3)),
    "returns nothing": lambda context, options: [],
}


@pytest.mark.parametrize("probe", FAULTY.values(), ids=FAULTY)
def test_a_faulty_probe_is_named_the_others_are_kept_and_the_scan_never_passes(innocent, register, probe):
    register(scanner.ProbeSpec, "faulty", probe)
    report = scanner.scan(**innocent, probes=["faulty", "membership.loss"], gate={"max_auc": 0.9})
    (result,) = report.results
    assert (report.verdict, report.exit_code) == ("inconclusive", ExitCode.CRASHED)
    assert '"faulty" of the-test-plugin' in result.errors[0]
    assert [finding.probe for finding in result.findings] == ["membership.loss"]


def test_a_check_that_crashes_blocks_an_accusation(guilty, register):
    register(scanner.CheckSpec, "faulty", lambda context: 1 / 0)
    report = scanner.scan(**guilty)
    assert (report.verdict, report.exit_code) == ("inconclusive", ExitCode.CRASHED)


def test_a_check_that_does_not_apply_is_listed_and_blocks_nothing(guilty, register):
    def check(context):
        raise scanner.NotApplicableError("There is no text.")

    register(scanner.CheckSpec, "text", check)
    report = scanner.scan(**guilty)
    assert (report.verdict, report.results[0].checks[-1].status) == ("leak", "not_applicable")


def test_a_scorer_can_add_a_metric_but_not_replace_one(guilty, register):
    half = scanner.Estimate(value=0.5, low=0.5, high=0.5)
    register(scanner.ScorerSpec, "mine", lambda evidence, truth: scanner.Scores({"auc": half, "mine": half}))
    metrics = scanner.scan(**guilty, out="run").results[0].findings[0].metrics
    assert metrics["mine"] == half != metrics["auc"]


def test_a_reporter_that_crashes_costs_only_its_own_file(guilty, register, tmp_path):
    register(scanner.ReporterSpec, "faulty", lambda report: 1 / 0, filename="faulty.txt")
    assert scanner.scan(**guilty, out="run").exit_code is ExitCode.CRASHED
    assert sorted(path.name for path in (tmp_path / "run").iterdir()) == [
        "evidence.npz",
        "records.csv",
        "report.html",
        "report.json",
        "results.csv",
    ]


def test_a_registered_recipe_is_scanned_by_name(recipe, register, cli):
    register(scanner.RecipeSpec, "nightly", path=recipe)
    assert cli("scan", "nightly").exit_code == ExitCode.FAILED
    assert 'Did you mean "nightly"?' in cli("scan", "nihgtly").stderr
