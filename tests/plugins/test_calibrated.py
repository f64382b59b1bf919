"""LiRA, RMIA and the learned attacks."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

import scanner
import sensors
from models import TRAINED, Parzen, auc_of, digit_groups, figures
from scanner import References
from scanner_plugins.membership import lira, rmia
from scanner_plugins.membership.gradient import sketch
from scanner_plugins.membership.learned import top_posteriors

SEEN = np.array([[True], [False]] * 3)
THEIRS = np.array([[0.9], [0.5], [0.8], [0.3], [0.95], [0.6]])
ONE_RECORD = References(-np.log(THEIRS), SEEN)
OBSERVED = -np.log(np.array([0.85]))
EXACT = lira.Settings(floor=0, pooling=8)


def test_lira_on_one_record_is_the_ratio_of_two_normal_densities():
    inside, outside = logit(THEIRS[SEEN]), logit(THEIRS[~SEEN])
    spread = np.sqrt((inside.var(ddof=1) + outside.var(ddof=1)) / 2)
    densities = [stats.norm.logpdf(logit(0.85), side.mean(), spread) for side in (inside, outside)]
    assert lira.online(OBSERVED, ONE_RECORD, EXACT) == pytest.approx([densities[0] - densities[1]])
    assert lira.offline(OBSERVED, ONE_RECORD, EXACT) == pytest.approx(stats.zmap([logit(0.85)], outside, ddof=1))


def test_rmia_by_hand():
    settings, unseen = rmia.Settings(temperature=1, slope=0.3), (0.5 + 0.3 + 0.6) / 3
    assert rmia.attack(OBSERVED, ONE_RECORD, settings, online=True) == pytest.approx([np.log(0.85 / THEIRS.mean())])
    expected = 0.85 / (((1 + 0.3) * unseen + 1 - 0.3) / 2)
    assert rmia.attack(OBSERVED, ONE_RECORD, settings, online=False) == pytest.approx([np.log(expected)])


def test_lira_comes_close_to_the_best_possible_test_on_gaussian_signals():
    generator = np.random.default_rng(0)
    ease, gaps = generator.normal(0, 3, 4000), generator.exponential(1, 4000)
    halves = generator.random((17, 4000)) < 0.5
    seen = np.stack([halves, ~halves], axis=1).reshape(34, -1)
    signals = ease + gaps * seen + generator.normal(size=seen.shape)
    losses = -np.log(expit(signals))
    found = roc_auc_score(seen[0], lira.online(losses[0], References(losses[2:], seen[2:]), EXACT))
    assert found == pytest.approx(roc_auc_score(seen[0], gaps * (signals[0] - ease - gaps / 2)), abs=0.025)
    assert found > roc_auc_score(seen[0], signals[0]) + 0.15


def references_of(register, fleet, **arguments):
    seen = []

    def probe(context, options):
        seen.append((context.references(), len(context.records)))
        return scanner.Evidence(np.zeros(len(context.records)))

    register(scanner.ProbeSpec, "spy", probe, references=lambda options: fleet)
    assert not scanner.scan(probes=["spy"], **arguments).results[0].errors
    return seen[0]


@pytest.mark.parametrize(("sizes", "share"), [((100, 100), 1 / 2), ((160, 40), 1 / 2), ((50, 150), 1 / 4)])
def test_each_record_is_seen_by_its_share_of_the_references_even_with_a_population(register, sizes, share):
    members, others, population = digit_groups(*sizes, 200)
    arguments = {"target": Parzen().fit(*members), "members": members, "non_members": others, "population": population}
    references, _ = references_of(register, scanner.Fleet(8), **arguments)
    assert (references.seen.mean(axis=0) == share).all()
    assert references.losses[references.seen].mean() < references.losses[~references.seen].mean()


def test_offline_references_see_only_the_population_less_the_audited_records(register):
    members, others, more = digit_groups(100, 100, 200)
    population = tuple(map(np.concatenate, zip(others, more, strict=True)))
    arguments = {"target": Parzen().fit(*members), "members": members, "non_members": others, "population": population}
    references, audited = references_of(register, scanner.Fleet(4, online=False), **arguments)
    assert not references.seen[:, :audited].any()
    assert references.seen[:, audited:].shape == (4, 200)


@pytest.mark.parametrize(("seconds", "count"), [(0.01, 32), (1, 20), (30, 8), (200, 2)])
def test_the_number_of_references_follows_their_cost(register, seconds, count):
    class Priced(Parzen):
        def training_seconds(self, size):
            return seconds

    members, others = digit_groups(40, 40)
    arguments = {"target": Priced().fit(*members), "members": members, "non_members": others}
    assert len(references_of(register, scanner.Fleet(), **arguments)[0].losses) == count


def test_the_probes_share_their_siblings_and_a_seed_decides_them(guilty):
    probes = [{"kind": f"membership.{name}", "references": 6} for name in ("lira", "rmia")] + ["membership.metric"]
    first = scanner.scan(**guilty, probes=probes)
    assert len(TRAINED) == 6
    assert figures(scanner.scan(**guilty, probes=probes)) == figures(first)
    assert auc_of(scanner.scan(**guilty, probes=probes, seed=1)) != auc_of(first)


@pytest.mark.parametrize("kind", ["membership.lira", "membership.rmia"])
def test_offline_with_a_population(kind):
    members, others, population = digit_groups(300, 300, 600)
    probe = {"kind": kind, "online": False, "references": 6}
    groups = {"members": members, "non_members": others, "population": population}
    (finding,) = scanner.scan(target=Parzen().fit(*members), **groups, probes=[probe]).results[0].findings
    assert (finding.variant, finding.metrics["auc"].low > 0.6) == ("offline", True)


def test_no_attack_learns_the_groups_of_an_innocent_model(innocent):
    probes = ["membership.nn", *({"kind": f"membership.{name}", "references": 6} for name in ("lira", "rmia"))]
    report = scanner.scan(**innocent, probes=probes)
    assert (report.verdict, len(report.results[0].findings)) == ("no_leak_found", 4)
    assert all(abs(finding.metrics["auc"].value - 0.5) < 0.06 for finding in report.results[0].findings)


def test_the_same_code_serves_a_forecaster():
    groups, model = sensors.case()[:2]
    probes = [{"kind": "membership.rmia", "references": 2}, {"kind": "membership.lira", "references": 2}]
    findings = scanner.scan(target=model, **groups, probes=probes).results[0].findings
    assert min(finding.metrics["auc"].value for finding in findings) > 0.7


def test_the_top_posteriors_fall_and_two_classes_are_padded():
    assert top_posteriors(np.log([[0.2, 0.8]]))[0, :5] == pytest.approx([0.8, 0.2, 0, 0, 0])
    assert top_posteriors(np.log([np.arange(1, 8) / 28]))[0, :5] == pytest.approx(np.arange(7, 2, -1) / 28)


def test_a_sketch_keeps_lengths_and_does_not_depend_on_the_batches():
    gradients = np.random.default_rng(0).normal(size=(30, 5000)).astype(np.float32)
    whole = sketch([gradients], seed=1)
    assert sketch(np.split(gradients, 3), seed=1) == pytest.approx(whole)
    assert np.exp(whole[:, -1]) == pytest.approx(np.linalg.norm(gradients, axis=1), rel=1e-5)
    assert np.linalg.norm(whole[:, :-1], axis=1) == pytest.approx(np.exp(whole[:, -1]), rel=0.2)
