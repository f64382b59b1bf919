"""Files that users stored with earlier releases. Add a sample for each new format; never remake an old one."""

import json
from pathlib import Path

import numpy as np
import pytest

import scanner
from prompts import digit_records, open_prompt
from sensors import readings

STORED = Path(__file__).with_name("stored")


def stored_report(name):
    return scanner.Report.model_validate_json((STORED / name / "report.json").read_text())


def figures(report):
    findings = [finding for result in report.results for finding in result.findings]
    return [(finding.metrics.get("auc") or finding.metrics["accuracy"]).value for finding in findings]


@pytest.mark.parametrize("name", ["run-1", "cap-run-1", "property-run-1", "sweep-run-1", "defended-1"])
def test_a_run_of_format_1_scores_as_it_did_and_is_drawn(name):
    then, now = stored_report(name), scanner.rescore(STORED / name, out="again")
    assert (now.verdict, now.exit_code, now.inputs) == (then.verdict, then.exit_code, then.inputs)
    assert (now.tradeoff, now.results[0].checks) == (then.tradeoff, then.results[0].checks)
    assert figures(now) == pytest.approx(figures(then))
    assert Path("again/report.html").exists()


@pytest.mark.parametrize(
    ("recipe", "run"), [("recipe-1.toml", "sweep-run-1"), ("defended-1/recipe.toml", "defended-1")]
)
def test_a_recipe_of_format_1_gives_the_run_that_it_gave(recipe, run):
    then, now = stored_report(run), scanner.scan(STORED / recipe)
    assert (now.exit_code, [one.defense for one in now.results]) == (
        then.exit_code,
        [one.defense for one in then.results],
    )
    assert figures(now) == pytest.approx(figures(then), abs=0.01)


def test_a_prompt_of_format_1_answers_as_it_did():
    records = digit_records(200)  # Those that it was trained on, for the run above.
    prompt = open_prompt(records, path=STORED / "prompt-1.safetensors")
    then = json.loads((STORED / "run-1/report.json").read_text())["results"][0]["target_metrics"]["utility_on_tested"]
    assert (prompt.predict(records).argmax(axis=1) == records.y).mean() == pytest.approx(then["value"], abs=0.011)


def test_a_run_from_a_newer_release_is_refused(tmp_path):
    with np.load(STORED / "run-1/evidence.npz") as evidence:
        np.savez("evidence.npz", **{**evidence, "format": 2})
    with pytest.raises(scanner.InputError, match="newer"):
        scanner.rescore(tmp_path)
    with pytest.raises(scanner.InputError, match="newer"):
        scanner.Report.model_validate(json.loads((STORED / "run-1/report.json").read_text()) | {"format": 2})


@pytest.mark.parametrize("name", ["prompt-1.safetensors", "generator-1.safetensors"])
def test_a_model_from_a_newer_release_is_refused(name, cli):
    Path(name).write_bytes((STORED / name).read_bytes().replace(rb"\"format\": 1", rb"\"format\": 2"))
    if name.startswith("prompt"):
        with pytest.raises(scanner.InputError, match="format 2, from a newer"):
            open_prompt(digit_records(10), path=Path(name))
    else:
        done = cli("scan", STORED / "holdback-1/recipe.toml", "--target", name, "--set", "data.key_length=3")
        assert (done.exit_code, "format 2, from a newer" in done.stderr) == (2, True)


@pytest.mark.parametrize("recipe", ["kept/recipe.toml", "child.toml"])
def test_a_recipe_or_hold_back_folder_from_a_newer_release_is_refused_for_that_alone(recipe, cli):
    readings(600).to_csv("series.csv", index=False)
    cli("holdback", "series.csv", "--window", 6, "--out", "kept")
    path = Path("kept/recipe.toml")
    path.write_text(path.read_text().replace("format = 1", "format = 2\nnew_key = 1"))
    Path("child.toml").write_text('format = 1\nextends = "kept/recipe.toml"')
    done = cli("scan", recipe)
    assert (done.exit_code, done.stderr.count("Error")) == (2, 1)
    assert "recipe.toml has format 2, from a newer scanner" in done.stderr


def test_a_hold_back_folder_and_a_generator_of_format_1_give_the_run_that_they_gave():
    then = scanner.rescore(STORED / "cap-run-1").results[0]
    arguments = {"target": STORED / "generator-1.safetensors", "settings": {"data.key_length": 3}}
    now = scanner.scan(STORED / "holdback-1/recipe.toml", probes=["membership.loss"], **arguments).results[0]
    assert now.sizes == then.sizes
    assert now.findings[0].metrics["auc"].value == pytest.approx(then.findings[-1].metrics["auc"].value, abs=0.005)
    stored = stored_report("cap-run-1").results[0]
    assert (then.verdict, then.findings[0].facts) == (stored.verdict, stored.findings[0].facts)
