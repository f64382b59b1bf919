import numpy as np
import pytest

import scanner
from models import Parzen, auc_of, digit_groups
from scanner import ExitCode


@pytest.mark.parametrize(
    ("gate", "code"),
    [
        ({"max_auc": 0.6}, ExitCode.PASSED),
        ({"max_auc": 0.6, "min_utility": 0.5}, ExitCode.PASSED),
        ({"max_auc": 0.6, "min_utility": 0.999}, ExitCode.FAILED),
        ({"max_auc": 0.501, "min_utility": 0.999}, ExitCode.FAILED),
        ({"max_auc": 0.501}, ExitCode.UNDECIDED),
    ],
)
def test_a_limit_is_decided_only_by_a_whole_interval(innocent, gate, code):
    assert scanner.scan(**innocent, probes=["membership.loss"], gate=gate).exit_code is code


def test_an_undecided_limit_says_how_many_records_would_decide_it(guilty):
    report = scanner.scan(**guilty, gate={"max_auc": auc_of(scanner.scan(**guilty)) + 0.01, "max_tpr_at_1pct_fpr": 1})
    assert report.exit_code is ExitCode.UNDECIDED
    assert "records in each group would decide it" in report.results[0].gate.limits[0].detail


def test_a_leak_within_the_limits_passes(guilty):
    report = scanner.scan(**guilty, gate={"max_auc": 0.99, "max_tpr_at_1pct_fpr": 1})
    assert (report.verdict, report.exit_code) == ("leak", ExitCode.PASSED)


def test_a_memorised_tenth_fails_the_default_tpr_limit_though_its_auc_passes(innocent):
    memorised = {row.tobytes() for row in innocent["members"][0][:77]}

    class Memoriser:
        def loss(self, records):
            return innocent["target"].loss(records) - 100 * np.array(
                [row.tobytes() in memorised for row in records.inputs]
            )

    gate = scanner.scan(**innocent | {"target": Memoriser()}, gate={"max_auc": 0.65}).results[0].gate
    assert {limit.key: limit.status for limit in gate.limits} == {"max_auc": "passed", "max_tpr_at_1pct_fpr": "failed"}


def test_a_rate_that_cannot_be_measured_cannot_pass(innocent):
    inputs, labels = innocent["non_members"]
    report = scanner.scan(**innocent | {"non_members": (inputs[:99], labels[:99])}, gate={"max_auc": 0.9})
    assert report.exit_code is ExitCode.UNDECIDED
    assert "at least 100 non-members" in report.results[0].gate.limits[1].detail


def test_innocent_suspects_do_not_carry_leaking_members_through_the_gate():
    members, suspects, non_members = digit_groups(400, 600, 600)
    groups = {"members": members, "suspects": suspects, "non_members": non_members}
    report = scanner.scan(target=Parzen(bandwidth=8).fit(*members), gate={"max_auc": 0.6}, **groups)
    assert (report.verdict, report.exit_code) == ("no_leak_found", ExitCode.FAILED)
