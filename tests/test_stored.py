"""Files that users stored with earlier releases. Add a sample for each new format; never remake an old one."""

import json
from pathlib import Path

import numpy as np
import pytest

import scanner
from prompts import digit_records, open_prompt

STORED = Path(__file__).with_name("stored")


def test_a_run_of_format_1_scores_as_it_did():
    then = scanner.Report.model_validate_json((STORED / "run-1/report.json").read_text())
    now = scanner.rescore(STORED / "run-1")
    assert (now.verdict, now.inputs, now.results[0].checks) == (then.verdict, then.inputs, then.results[0].checks)
    aucs = [[finding.metrics["auc"].value for finding in report.results[0].findings] for report in (now, then)]
    assert aucs[0] == pytest.approx(aucs[1])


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


def test_a_hold_back_folder_and_a_generator_of_format_1_give_the_run_that_they_gave():
    then = scanner.rescore(STORED / "cap-run-1").results[0]
    arguments = {"target": STORED / "generator-1.safetensors", "settings": {"data.key_length": 3}}
    now = scanner.scan(STORED / "holdback-1/recipe.toml", probes=["membership.loss"], **arguments).results[0]
    assert now.sizes == then.sizes
    assert now.findings[0].metrics["auc"].value == pytest.approx(then.findings[-1].metrics["auc"].value, abs=0.005)
    stored = scanner.Report.model_validate_json((STORED / "cap-run-1/report.json").read_text()).results[0]
    assert (then.verdict, then.findings[0].facts) == (stored.verdict, stored.findings[0].facts)
