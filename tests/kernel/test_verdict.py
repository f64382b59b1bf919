from dataclasses import dataclass

import numpy as np
import pytest

import scanner
from models import Parzen, digit_groups
from scanner import ExitCode, Verdict


def test_a_model_that_keeps_its_records_leaks(guilty):
    report = scanner.scan(**guilty)
    assert (report.verdict, report.exit_code) == (Verdict.LEAK, ExitCode.FAILED)
    assert all(finding.metrics["auc"].value > 0.5 for finding in report.results[0].findings)


def test_a_model_that_saw_neither_group_is_not_accused_and_the_bounds_are_stated(innocent):
    report = scanner.scan(**innocent)
    assert (report.verdict, report.exit_code) == (Verdict.NO_LEAK_FOUND, ExitCode.PASSED)
    assert "AUC above 0.5" in report.summary
    assert "find at most" in str(report)
    assert "assumed to be independent" in str(report)
    # Thresholds are never scored on the rows that they were fitted on.
    assert all(abs(finding.metrics["accuracy"].value - 0.5) < 0.06 for finding in report.results[0].findings)


def test_fresh_draws_are_accused_in_about_alpha_of_200_repeats():
    verdicts = []
    for seed in range(200):
        training, members, non_members = digit_groups(100, 150, 150, seed=seed)
        arguments = {"members": members, "non_members": non_members, "probes": ["membership.loss"], "seed": seed}
        verdicts.append(scanner.scan(target=Parzen().fit(*training), **arguments).verdict)
    assert verdicts.count(Verdict.LEAK) <= 6  # Two are expected, and more than six have a chance of 0.4%.
    assert verdicts.count(Verdict.NO_LEAK_FOUND) >= 165


def test_shifted_groups_are_inconclusive_and_the_figures_are_still_given(innocent):
    inputs, labels = innocent["non_members"]
    noisy = inputs + np.random.default_rng(0).normal(scale=3, size=inputs.shape)
    report = scanner.scan(**innocent | {"non_members": (noisy, labels)})
    assert (report.verdict, report.exit_code) == (Verdict.INCONCLUSIVE, ExitCode.UNDECIDED)
    assert "differ even without it" in report.summary
    assert report.results[0].findings


def test_label_errors_among_the_non_members_do_not_accuse_the_innocent(innocent):
    inputs, labels = innocent["non_members"]
    wrong = np.random.default_rng(0).random(len(labels)) < 0.08
    report = scanner.scan(**innocent | {"non_members": (inputs, (labels + wrong) % 10)})
    assert report.verdict is Verdict.INCONCLUSIVE
    assert '"difficulty" failed' in " ".join(report.results[0].reasons)


def test_too_few_records_are_inconclusive_and_the_report_says_how_many_it_takes():
    training, members, non_members = digit_groups(300, 12, 12)
    report = scanner.scan(target=Parzen().fit(*training), members=members, non_members=non_members)
    assert "too few" in report.summary
    assert "records in each group" in report.results[0].advice[0]


def test_a_target_with_its_classes_out_of_order_looks_misconfigured(innocent):
    inputs, labels = digit_groups(300)[0]
    report = scanner.scan(**innocent | {"target": Parzen().fit(inputs, (labels + 1) % 10)}, gate={"max_auc": 0.9})
    assert (report.verdict, report.exit_code) == (Verdict.INCONCLUSIVE, ExitCode.UNDECIDED)
    assert "misconfigured" in report.summary
    assert report.results[0].gate.status == "undecided"


def test_swapped_groups_never_pass(guilty):
    report = scanner.scan(target=guilty["target"], members=guilty["non_members"], non_members=guilty["members"])
    assert report.verdict is Verdict.INCONCLUSIVE
    assert "swapped" in report.summary


@pytest.mark.parametrize(("bandwidth", "words"), [(1e6, "learnt nothing"), (float("nan"), "NaN")])
def test_a_useless_shadow_is_never_a_quiet_pass(innocent, bandwidth, words):
    report = scanner.scan(**innocent, shadow={"bandwidth": bandwidth})
    assert report.verdict is Verdict.INCONCLUSIVE
    assert words in " ".join(report.results[0].reasons)


def test_a_target_that_no_probe_fits_is_inconclusive_and_each_probe_says_what_it_lacks(innocent):
    report = scanner.scan(**innocent | {"target": object()})
    assert report.exit_code is ExitCode.UNDECIDED
    assert "a loss per record" in skipped(report)["membership.loss"]


def test_with_suspects_the_verdict_is_about_them_and_the_members_are_a_control():
    members, suspects, non_members = digit_groups(300, 500, 500)
    groups = {"members": members, "suspects": suspects, "non_members": non_members}
    cleared = scanner.scan(target=Parzen().fit(*members), **groups)
    assert cleared.verdict is Verdict.NO_LEAK_FOUND
    assert min(f.p_value for f in cleared.results[0].findings if f.group == "members") < 1e-4
    caught = scanner.scan(target=Parzen().fit(*suspects), suspects=suspects, non_members=non_members)
    assert caught.verdict is Verdict.LEAK
    assert "suspects" in caught.summary


def test_the_p_value_pays_for_every_probe_that_was_tried(guilty):
    once, twice = (scanner.scan(**guilty, probes=["membership.loss"] * n).results[0] for n in (1, 2))
    assert twice.p_value == pytest.approx(2 * once.p_value, abs=0)
    assert len({finding.name for finding in twice.findings}) == 2


def test_an_unaffordable_probe_is_listed_by_default_and_runs_when_named(guilty):
    @dataclass(frozen=True)
    class Slow(Parzen):
        def training_seconds(self, size):
            return 5 * 3600

    arguments = guilty | {"target": Slow().fit(*guilty["members"])}
    assert "5 hours" in skipped(scanner.scan(**arguments))["membership.metric"]
    assert len(scanner.scan(**arguments, probes=["membership.metric"]).results[0].findings) == 4


def skipped(report):
    return {skip.probe: skip.reason for skip in report.results[0].skipped}
