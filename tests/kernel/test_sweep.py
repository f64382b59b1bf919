import numpy as np
import pytest
from scipy import stats

import scanner
from models import TRAINED


def test_a_study_runs_every_combination_exits_0_and_can_be_scored_again(recipe):
    sweep = {"target": {"bandwidth": [12, 30]}, "size": [{"data.members.rows": ":100"}, {"seed": 7}], "repeats": 3}
    report = scanner.scan(recipe, settings={"sweep": sweep}, out="run")
    assert (report.verdict, report.exit_code, len(report.results), len(report.points)) == ("leak", 0, 12, 4)
    assert report.results[1].settings == {"target.bandwidth": 12, "data.members.rows": ":100", "repeat": 1}
    assert [result.sizes["members"] for result in report.results[:6]] == [100] * 3 + [200] * 3
    values = [result.findings[2].metrics["accuracy"].value for result in report.results[:3]]
    mean = report.points[0].findings[report.results[0].findings[2].name]["accuracy"]
    assert np.ptp(values) > 0
    assert mean.value == pytest.approx(np.mean(values))
    loss = report.points[0].findings["membership.loss"]["auc"]  # The same records three times prove no more than once.
    assert loss.low == pytest.approx(report.results[0].findings[0].metrics["auc"].low)
    assert scanner.rescore("run").model_dump() == report.model_dump()


def test_repeats_that_draw_their_own_groups_get_students_interval(recipe):
    data = {"source": str(recipe.with_name("more.npz")), "split": {"kind": "random"}}
    report = scanner.scan({"target": {"kind": "parzen"}, "data": data, "sweep": {"repeats": 5}})
    values = [result.findings[0].metrics["auc"].value for result in report.results]
    mean = report.points[0].findings["membership.loss"]["auc"]
    assert (mean.low, mean.high) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())


def test_the_p_value_pays_for_every_scan_and_a_gate_decides_the_exit_code(recipe):
    arguments = {"probes": ["membership.loss"], "gate": {"max_auc": 0.52}}
    once, swept = (scanner.scan(recipe, settings=more, **arguments) for more in ({}, {"sweep.repeats": 3}))
    assert swept.results[0].p_value == pytest.approx(3 * once.results[0].p_value, abs=0)
    assert swept.exit_code == 1


@pytest.mark.parametrize(
    ("sweep", "words"),
    [
        ({"target.bandwidth": [12, "wide"]}, "wide"),
        ({"target.bandwidth": 12}, "list of the values"),
        ({"repeats": 0}, "whole number"),
        ({"seed": list(range(200)), "repeats": 200}, "limit"),
    ],
)
def test_a_fault_in_any_combination_is_found_before_the_first_runs(recipe, sweep, words):
    with pytest.raises(scanner.InputError, match=words):
        scanner.scan(recipe, settings={"sweep": sweep})
    assert not TRAINED
