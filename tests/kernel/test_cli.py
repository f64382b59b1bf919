import errno
import json
import shutil

import pytest

import scanner
from models import TRAINED


def test_a_scan_writes_its_run_and_prints_results_alone_on_stdout(recipe, cli, tmp_path):
    result = cli("scan", recipe, "--json", "--out", "run")
    report = json.loads(result.stdout)
    assert result.exit_code == 1
    assert report == json.loads((tmp_path / "run/report.json").read_text())
    assert (report["format"], report["verdict"]) == (1, "leak")
    (first,) = report["results"]
    assert {"settings", "verdict", "p_value", "reasons", "checks", "skipped", "utility", "findings"} <= set(first)
    assert {"probe", "variant", "attacker", "p_value", "seconds", "metrics"} <= set(first["findings"][0])
    assert set(first["findings"][0]["metrics"]) >= {"auc", "accuracy", "tpr_at_1pct_fpr", "tpr_at_0.1pct_fpr"}
    assert len(report["inputs"]["data.members"]["sha256"]) == 64


def test_options_fill_the_recipe_and_their_paths_start_at_the_current_folder(recipe, cli):
    groups = ("--members", "audit/in.npz", "--non-members", "audit/more.npz")
    settings = ("--probe", "membership.metric", "--set", 'probes.membership.metric.metrics=["entropy"]')
    for start in ([recipe], ["--set", "target.kind=parzen"]):
        report = json.loads(cli("scan", *start, *groups, *settings, "--population", "audit/out.npz", "--json").stdout)
        assert [found["records"] for found in report["inputs"].values()] == [200, 400, 200]
        assert [finding["variant"] for finding in report["results"][0]["findings"]] == ["entropy"]


def test_every_fault_is_reported_at_once_and_before_any_training(recipe, cli):
    recipe.write_text(
        'sede = 1\n[target]\nkind = "parzen"\nbandwith = 3\n[gate]\nmax_auc = 60\n'
        '[data]\nmembers = "lost.npz"\nnon_members = { path = "out.npz", rows = "0:900" }\nlable = "y"\n'
        '[[probes]]\nkind = "membership.los"\n[[probes]]\nkind = "membership.metric"\nthresholds = "all"\n'
    )
    result = cli("scan", recipe)
    expected = [
        'unknown key "sede". Did you mean "seed"?',
        'target: unknown key "bandwith". Did you mean "bandwidth"?',
        "gate.max_auc: 60 is not a fraction. For 60%, write 0.6.",
        "lost.npz does not exist",
        "goes past its 200 records",
        'unknown key "data.lable". Did you mean "label"?',
        'Did you mean "membership.loss"?',
        "probes.membership.metric: thresholds: should be",
    ]
    assert (result.exit_code, TRAINED) == (2, [])
    assert [text for text in expected if text not in result.stderr] == []
    assert all(line.startswith(f"Error: {recipe}: ") for line in result.stderr.splitlines())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--non-members", "audit/in.npz"], "the groups overlap"),
        (["--population", "audit/in.npz"], "all of its records are in the audited groups"),
        (["--members", "audit/audit.toml"], "no reader accepts"),
        (["--set", "shadow.size=900"], "a shadow of 900 records"),
        (["--set", "data.unit=person"], 'no column "person"'),
        (["--set", "alpha=5"], "write 0.05"),
        (["--set", "gate=0.6"], "should be a table"),
        (["--set", "seed"], "KEY=VALUE"),
        (["--set", "probes.membership.loss.x=1"], "lists no such probe"),
        (["--out", "audit/in.npz/run"], "is not a folder"),
    ],
)
def test_bad_input_exits_2_with_its_cause(recipe, cli, arguments, cause):
    result = cli("scan", recipe, *arguments)
    assert (result.exit_code, TRAINED) == (2, [])
    assert cause in result.stderr


def test_a_syntax_error_names_its_line_and_a_byte_order_mark_is_none(recipe, cli):
    recipe.write_text(recipe.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert cli("scan", recipe, "--dry-run").exit_code == 0
    recipe.write_text("seed = 0\nalpha = \n")
    assert "line 2" in cli("scan", recipe).stderr


def test_a_requested_probe_that_cannot_run_is_an_error(guilty):
    with pytest.raises(scanner.InputError, match=r"membership\.metric.* needs class probabilities"):
        scanner.scan(**guilty | {"target": object()}, probes=["membership.metric"])


@pytest.mark.parametrize("error", [ZeroDivisionError, EOFError, BrokenPipeError, SystemExit])
def test_a_crash_exits_4_without_a_traceback(recipe, register, cli, error):
    def load(context, options):
        raise error(0)

    register(scanner.TargetSpec, "faulty", load)
    result = cli("scan", recipe, "--set", "target.kind=faulty")
    assert result.exit_code == 4
    assert error.__name__ in result.stderr
    assert "Traceback" not in result.output


def test_a_dry_run_trains_and_writes_nothing(recipe, cli, tmp_path):
    result = cli("scan", recipe, "--dry-run")
    assert (result.exit_code, TRAINED) == (0, [])
    assert "1, on 200 records each" in result.stdout
    assert not (tmp_path / "scanner-run").exists()


def test_a_finished_run_is_never_overwritten_unasked(recipe, cli, tmp_path):
    for _ in range(2):
        cli("scan", recipe)
    assert (tmp_path / "scanner-run-2/report.json").exists()
    assert cli("scan", recipe, "--out", "scanner-run").exit_code == 2
    assert cli("scan", recipe, "--out", "scanner-run", "--overwrite").exit_code == 1


def test_a_stored_run_is_scored_again_without_its_model_or_data(recipe, cli, tmp_path):
    cli("scan", recipe, "--out", "run")
    before = {name: (tmp_path / "run" / name).read_bytes() for name in ("report.json", "report.html")}
    shutil.rmtree(recipe.parent)
    (tmp_path / "run/report.html").unlink()
    assert cli("report", "run").exit_code == 1
    assert {name: (tmp_path / "run" / name).read_bytes() for name in before} == before
    lenient = ("--set", "gate.max_auc=0.99", "--set", "gate.max_tpr_at_1pct_fpr=1")
    assert cli("report", "run", *lenient).exit_code == 2
    assert cli("report", "run", *lenient, "--out", "again").exit_code == 0
    assert "cannot change without a new scan" in cli("report", "run", "--set", "seed=1").stderr
    assert cli("report", "nowhere").exit_code == 2


def test_describe_gives_options_with_their_defaults(cli):
    assert "training.batch_size = 128" in cli("describe", "visual-prompt").stdout
    assert 'Did you mean "membership.loss"?' in cli("describe", "membership.los").stderr


@pytest.mark.parametrize(
    ("error", "said"), [(OSError(errno.ENOSPC, "full"), "disk is full"), (MemoryError(), "memory")]
)
def test_a_machine_that_runs_out_says_so_and_never_passes(recipe, cli, monkeypatch, error, said):
    def fail(*arguments):
        raise error

    monkeypatch.setattr("scanner.training.cache.save_arrays", fail)
    result = cli("scan", recipe)
    assert (result.exit_code, said in result.stderr) == (4, True)
