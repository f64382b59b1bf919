"""Third parties' plugins, sound and broken."""

import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import scanner
from scanner import ExitCode
from scanner.contract.specs import CodeSpec
from scanner.testing import ToyClassifier, fitted, toy_records

PROBE = """
import scanner

@scanner.hookimpl
def {hook}():
    return [scanner.ProbeSpec(name="{name}", summary="Mine.", implementation="nowhere:probe")]
"""
RAISES = "import a_module_that_is_not_there"
SQUATS = PROBE.format(hook="scanner_probes", name="membership.loss")
LOOSE_GATE = {"max_auc": 0.9, "max_tpr_at_1pct_fpr": 1}


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs each source as a distribution of its own, which the scanner finds by its entry point."""

    def add(**sources):
        for name, source in sources.items():
            (tmp_path / f"{name}.py").write_text(source)
            (info := tmp_path / f"{name}-1.0.dist-info").mkdir()
            (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
            (info / "entry_points.txt").write_text(f"[scanner.plugins]\nmembership = {name}\n")
        monkeypatch.syspath_prepend(tmp_path)
        scanner.plugins.cache_clear()

    yield add
    scanner.plugins.cache_clear()
    for source in tmp_path.glob("*.py"):
        sys.modules.pop(source.stem, None)


def test_broken_plugins_are_named_and_the_others_still_load(install):
    built_in = {spec.name for spec in scanner.plugins().all(scanner.ProbeSpec)}
    install(
        a_raises=RAISES,
        b_exits="raise SystemExit(0)",
        c_misspelt=PROBE.format(hook="scanner_probe", name="lost"),
        d_squatter=SQUATS,
        e_wrong_kind=PROBE.format(hook="scanner_checks", name="misplaced"),
        f_sound=PROBE.format(hook="scanner_probes", name="mine"),
    )
    command = [sys.executable, "-m", "scanner", "list", "probes", "--json"]  # It looks in the current folder too.
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    probes = {card["name"]: card["plugin"] for card in json.loads(done.stdout)}
    assert set(probes) == built_in | {"mine"}
    assert "model-privacy-scanner" in probes["membership.loss"]
    named = [line.split()[2] for line in done.stderr.splitlines()]
    assert named == ["a_raises", "b_exits", "c_misspelt", "d_squatter", "e_wrong_kind"]


def toy_scan(*, leaks=False, **fields):
    """With nothing but a loss, so that few probes fit."""
    records = toy_records(500)
    target = SimpleNamespace(loss=fitted(ToyClassifier(), records[100:300] if leaks else records[:100]).loss)
    return scanner.scan(target=target, members=records[100:300], non_members=records[300:], **fields)


@pytest.mark.parametrize(
    ("source", "probes", "exit_code"),
    [
        (RAISES, None, ExitCode.UNDECIDED),
        (RAISES, ["mine", "membership.loss"], ExitCode.CRASHED),
        (SQUATS, None, ExitCode.UNDECIDED),
        (SQUATS, ["membership.loss"], ExitCode.UNDECIDED),
    ],
    ids=["fails on import", "and its probe is listed", "takes a name in use", "and that name is listed"],
)
def test_a_scan_that_may_lack_a_broken_plugins_probe_names_it_and_never_passes(install, source, probes, exit_code):
    install(broken_plugin=source)
    report = toy_scan(probes=probes, gate=LOOSE_GATE)
    assert (report.verdict, report.exit_code) == ("inconclusive", exit_code)
    assert "broken_plugin" in " ".join([*report.results[0].reasons, *report.results[0].errors])
    assert [finding.probe for finding in report.results[0].findings] == ["membership.loss"]


def test_a_plugin_that_fails_on_import_neither_hides_a_leak_nor_stops_a_scan_that_has_all_its_probes(install):
    install(broken_plugin=RAISES)
    assert toy_scan(leaks=True).exit_code is ExitCode.FAILED
    assert toy_scan(probes=["membership.loss"], gate=LOOSE_GATE).exit_code is ExitCode.PASSED


@pytest.mark.parametrize("arguments", [["my-recipe"], ["--set", "target.kind=my-target"]])
def test_an_unknown_name_points_to_a_plugin_that_failed_on_import(install, cli, arguments):
    install(broken_plugin=RAISES)
    done = cli("scan", *arguments)
    assert done.exit_code == ExitCode.BAD_INPUT
    assert "broken_plugin" in done.stderr.partition("Error: ")[2]


def test_listing_imports_nothing_heavy():
    code = "import sys; from scanner.cli import root; root(['list'], standalone_mode=False); print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "membership.loss" in printed
    assert not {"torch", "numpy", "scipy", "pandas", "matplotlib"} & set(printed)


def test_every_registered_implementation_and_public_name_loads():
    specs = scanner.plugins().all(CodeSpec)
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
def test_a_faulty_probe_is_named_the_others_are_kept_and_the_scan_never_passes(register, probe):
    register(scanner.ProbeSpec, "faulty", probe)
    report = toy_scan(probes=["faulty", "membership.loss"], gate=LOOSE_GATE)
    (result,) = report.results
    assert (report.verdict, report.exit_code) == ("inconclusive", ExitCode.CRASHED)
    assert '"faulty" of the-test-plugin' in result.errors[0]
    assert [finding.probe for finding in result.findings] == ["membership.loss"]


def test_a_check_that_crashes_blocks_an_accusation(register):
    register(scanner.CheckSpec, "faulty", lambda context: 1 / 0)
    report = toy_scan(leaks=True)
    assert (report.verdict, report.exit_code) == ("inconclusive", ExitCode.CRASHED)


def test_a_check_that_does_not_apply_is_listed_and_blocks_nothing(register):
    def check(context):
        raise scanner.NotApplicableError("There is no text.")

    register(scanner.CheckSpec, "text", check)
    report = toy_scan(leaks=True)
    assert (report.verdict, report.results[0].checks[-1].status) == ("leak", "not_applicable")


def test_a_scorer_can_add_a_metric_but_not_replace_one(register):
    half = scanner.Estimate(value=0.5, low=0.5, high=0.5)
    register(scanner.ScorerSpec, "mine", lambda evidence, truth: scanner.Scores({"auc": half, "mine": half}))
    metrics = toy_scan(leaks=True, out="run").results[0].findings[0].metrics
    assert metrics["mine"] == half != metrics["auc"]


def test_a_reporter_that_crashes_costs_only_its_own_file(register, tmp_path):
    register(scanner.ReporterSpec, "faulty", lambda report: 1 / 0, filename="faulty.txt")
    assert toy_scan(leaks=True, out="run").exit_code is ExitCode.CRASHED
    assert sorted(path.name for path in (tmp_path / "run").iterdir()) == [
        "evidence.npz",
        "records.csv",
        "report.html",
        "report.json",
        "results.csv",
    ]


def test_a_registered_recipe_is_scanned_by_name(recipe, register, cli):
    register(scanner.RecipeSpec, "nightly", path=recipe)
    assert cli("scan", "nightly", "--probe=membership.loss").exit_code == ExitCode.FAILED
    assert 'Did you mean "nightly"?' in cli("scan", "nihgtly").stderr
