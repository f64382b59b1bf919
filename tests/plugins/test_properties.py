from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from scipy import stats
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.tree import DecisionTreeClassifier

import scanner
from scanner.judging.properties import finding
from scanner.observations import Trial
from scanner.testing import ToyClassifier, ToyOptions, fitted, toy_records
from scanner.toolkit.designs import mixed_conditions
from scanner.toolkit.mixing import Mixer, meets
from scanner.toolkit.study_options import StudyOptions
from scanner.training.fleets import design_effect, places
from scanner_plugins.properties.behaviour import contrast, recalibrate
from scanner_plugins.properties.inference import ridge

GROUP = "group == 'a'"
TRAINED = []


@dataclass(frozen=True, eq=False)
class Counted(ToyClassifier):
    def train(self, records, jobs):
        TRAINED.extend(jobs)
        return super().train(records, jobs)


def quick():
    return Counted(options=ToyOptions(epochs=10))


def scan(target=None, population=None, settings=None, **options):
    probe = {"kind": "property", "shadows": 16, "held_out": 32, "properties": {"size": 300, GROUP: [0.2, 0.8]}}
    population = toy_records(8000) if population is None else population
    return scanner.scan(target=target or quick(), population=population, probes=[probe | options], settings=settings)


def with_share(share, count=300):
    records = toy_records(2000, seed=5)
    mixer = Mixer(records, [GROUP])
    return records[mixer.draw(np.arange(2000), mixer.counts([share], count), np.random.default_rng(0))]


def people(count=3000):
    generator = np.random.default_rng(0)
    columns = {"Sex": generator.choice(["Male ", "female"], count), "age": generator.integers(10, 60, count)}
    return scanner.Records(generator.normal(size=(count, 2)), attributes=columns, units=np.arange(count) // 3)


def design(records, seed=0, **options):
    return mixed_conditions(scanner.DesignContext(records, None, None, seed), StudyOptions.parse(options))


def test_the_papers_example_of_a_mix():
    mixer = Mixer(people(), ["sex == male", "age <= 30"])
    assert mixer.counts([0.7, 0.7], 2000).tolist() == [180, 420, 420, 980]


@given(st.floats(0, 1), st.floats(0, 1), st.integers(2, 400))
def test_a_draw_has_its_size_and_shares_and_no_record_twice(men, young, size):
    records = people()
    mixer = Mixer(records, ["sex == male", "age <= 30"])
    rows = mixer.draw(np.arange(len(records)), mixer.counts([men, young], size), np.random.default_rng(0))
    assert len(set(rows)) == size
    assert (records.attributes["Sex"][rows] == "Male ").sum() == pytest.approx(men * size, abs=2)
    assert (records.attributes["age"][rows] <= 30).sum() == pytest.approx(young * size, abs=2)


def test_conditions_that_exclude_each_other_are_mixed_where_they_can_be():
    mixer = Mixer(people(), ["age < 20", "age > 50"])
    assert mixer.counts([0.2, 0.3], 100).tolist() == [50, 30, 20]
    with pytest.raises(scanner.InputError, match="exclude or imply"):
        mixer.counts([0.7, 0.7], 100)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x == 1", [0, 2]),
        ("X=1.0", [0, 2]),
        ("x != 1", [1]),
        ("x > 1", [1]),
        ("'a b' == \"Yes\"", [0]),
        ("a b != yes", [1, 3]),
    ],
)
def test_a_condition_is_read_as_people_type_it_and_an_empty_cell_meets_none(text, expected):
    columns = {"x": np.array(["1", " 2", 1.0, None], object), "A b": np.array([" YES", "no", "", "?"])}
    assert np.flatnonzero(meets(scanner.Records(np.zeros((4, 1)), attributes=columns), text)).tolist() == expected


def test_the_three_pools_share_no_unit_and_more_shadows_keep_the_first():
    records, properties = people(), {"size": [50, 100], "sex == male": [0.3, 0.5, 0.7]}
    few, many = (design(records, properties=properties, shadows=count) for count in (12, 60))
    fleets = [np.concatenate([draw.rows() for draw in draws]) for draws in (many.shadows, many.held_out)]
    units = [set(records.units[rows]) for rows in (*fleets, many.evaluation)]
    assert sum(map(len, units)) == len(set.union(*units))
    assert all(np.array_equal(a.rows(), b.rows()) for a, b in zip(few.shadows, many.shadows[:12], strict=True))
    assert np.bincount(places(many.held_out, "sex == male")).tolist() == [32, 32, 32]


def test_equal_steps_repeat_the_small_sets_and_leave_the_large():
    plain, equal = (design(people(), properties={"size": [50, 200]}, equal_steps=steps) for steps in (False, True))
    assert np.unique(equal.shadows[0].rows(), return_counts=True)[1].tolist() == [4] * 50
    assert np.array_equal(equal.shadows[1].rows(), plain.shadows[1].rows())


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        (
            {"size": 3000, GROUP: [0.2, 0.8]},
            r"too small.* needs 2,400 records without .* there are 1,\d{3} in the pool",
        ),
        ({"size": 300, GROUP: [30, 70]}, "For 30%, write 0.3"),
        ({"size": 300, "grup == a": [0.2, 0.8]}, 'Did you mean "group"'),
        ({"size": 300, "group == 'A1'": [0.2, 0.8]}, "no record meets.*holds"),
        ({"size": 300, "__import__('os').getcwd()": [0.2, 0.8]}, "not a column, a comparison and a value"),
        ({"size": 300, GROUP: 0.5}, "two values or more"),
        ({GROUP: [0.2, 0.8]}, "size = 500"),
    ],
)
def test_a_study_that_cannot_work_is_refused_before_any_training(properties, message):
    TRAINED.clear()
    with pytest.raises(scanner.InputError, match=message):
        scan(properties=properties)
    assert not TRAINED


def test_a_real_property_leaks_and_each_file_gets_its_own_estimate_from_one_fleet():
    TRAINED.clear()
    targets = [fitted(quick(), with_share(share)) for share in (0.2, 0.8)]
    reports = [scan(target) for target in targets]
    assert [report.results[0].findings[0].estimate for report in reports] == [0.2, 0.8]
    assert len(TRAINED) == 2 + 16 + 32
    found = reports[0].results[0].findings[0]
    assert (reports[0].verdict, reports[0].exit_code, found.property) == ("leak", 1, GROUP)
    assert np.sum(found.confusion, axis=1).tolist() == [16, 16]
    assert found.metrics["accuracy"].value == pytest.approx(np.trace(found.confusion) / 32)
    scan(shadows=20)
    assert len(TRAINED) == 2 + 20 + 32


def test_a_file_unlike_the_shadows_gets_no_estimate():
    longer = fitted(ToyClassifier(options=ToyOptions(epochs=300)), with_share(0.8))
    (found,) = scan(quick().with_parameters(longer.parameters)).results[0].findings
    assert found.estimate is None
    assert "far outside" in found.remarks[0]


def test_several_values_in_any_order_and_the_size_are_read():
    target = fitted(quick(), with_share(0.5, 100))
    report = scan(target, properties={"size": [600, 100], GROUP: [0.95, 0.05, 0.5]}, shadows=36, held_out=24)
    size, group = report.results[0].findings
    assert (size.estimate, group.estimate, group.facts["chance"]) == (100, 0.5, pytest.approx(1 / 3))
    assert min(size.metrics["accuracy"].value, group.metrics["accuracy"].value) > 0.7


def test_a_random_column_is_not_accused_and_too_few_siblings_never_pass():
    records = toy_records(8000)
    coins = records.but(attributes={"group": np.random.default_rng(1).choice(["a", "b"], 8000)})
    report = scan(population=coins, settings={"gate": {}})
    assert (report.verdict, report.exit_code) == ("inconclusive", 3)
    assert "held-out siblings" in report.summary


def trial(guesses, truth, effect, target=None):
    names = {"probe": "p", "variant": "default", "attacker": "naive", "property": "x", "seconds": 0, "remarks": []}
    return finding(Trial(values=[0, 1], guesses=guesses, truth=truth, design_effect=effect, target=target, **names), 1)


def test_independent_siblings_get_the_exact_binomial_test():
    found, exact = trial([0] * 35 + [1] * 25, [0] * 30 + [1] * 10 + [0] * 20, 1), stats.binomtest(35, 60)
    assert found.p_value == pytest.approx(stats.binomtest(35, 60, alternative="greater").pvalue)
    assert (found.metrics["accuracy"].low, found.metrics["accuracy"].high) == pytest.approx(
        tuple(exact.proportion_ci())
    )


def test_an_attack_that_only_guesses_is_not_sure_of_the_target():
    truth = [0, 1] * 20
    assert [trial(guesses, truth, 1, [0.01, 0.99]).confidence for guesses in ([0] * 40, truth)] == [0.5, 0.99]


def test_siblings_from_one_small_pool_raise_no_more_false_alarms_than_alpha():
    """Each model is the mean of its records' effects, which the column has nothing to do with."""
    draws = design(people().but(units=None), properties={"size": 300, "sex == male": [0.3, 0.7]}).held_out
    sets, truth = [draw.rows() for draw in draws], places(draws, "sex == male")
    scores = np.random.default_rng(0).normal(size=(300, 3000))[:, np.array(sets)].mean(axis=2)
    guesses = (scores > np.median(scores, axis=1, keepdims=True)).astype(int).tolist()
    effects = (design_effect(sets, truth), 1)
    ours, naive = (
        np.mean([trial(own, truth.tolist(), effect).p_value <= 0.01 for own in guesses]) for effect in effects
    )
    assert ours <= 0.02 < 0.06 < naive


def table(count=4000):
    generator = np.random.default_rng(0)
    frame = pd.DataFrame({"x": generator.normal(size=count), "old": generator.integers(2, size=count)})
    return frame.assign(y=(frame.x + 0.3 * generator.normal(size=count)) * (2 * frame.old - 1))


def test_a_regressor_with_losses_alone_leaks_and_its_fleet_is_cached(caplog):
    frame = table()
    model = LinearRegression().fit(*(lambda own: (own[["x", "old"]], own.y))(frame[frame.old == 1][:200]))
    arguments = {"settings": {"data.label": "y"}, "properties": {"size": 200, "old == 1": [0.1, 0.9]}, "held_out": 24}
    assert scan(model, frame, **arguments).verdict == "leak"
    with caplog.at_level("INFO", "scanner"):
        scan(model, frame, **arguments)
    assert "Reusing 16 trained models" in caplog.text


def test_a_stand_in_is_not_taken_for_the_targets_training():
    frame = table().assign(y=lambda own: own.y > 0)
    tree = DecisionTreeClassifier().fit(frame[["x", "old"]].to_numpy(), frame.y)
    with pytest.raises(scanner.InputError, match=r"target\.train"):
        scan(tree.predict_proba, frame, {"data.label": "y"}, properties={"size": 200, "y == true": [0.3, 0.7]})


def test_the_regressions_agree_with_scikit_learn():
    generator = np.random.default_rng(0)
    known, goals, met = generator.normal(size=(20, 3)), np.arange(20) % 2, generator.random((2, 20)) < 0.5
    known -= known.mean(axis=0)
    left_out, scores = ridge(known, goals, known[:2] + 1, 3.0)
    assert left_out == pytest.approx(cross_val_predict(Ridge(3), known, goals, cv=LeaveOneOut()))
    assert scores == pytest.approx(Ridge(3).fit(known, goals).predict(known[:2] + 1))
    assert contrast(met[0], [met[1]]) @ known[:, 0] == pytest.approx(
        LinearRegression().fit(met.T, known[:, 0]).coef_[0]
    )


def test_recalibration_undoes_a_scale_and_a_shift():
    generator = np.random.default_rng(0)
    logits = generator.normal(size=(5000, 3))
    labels = (logits + generator.gumbel(size=logits.shape)).argmax(axis=1)
    logs, scale = recalibrate(4 * logits + [2, 0, -1], labels)
    assert scale == pytest.approx(0.25, abs=0.02)
    assert logs - logs[:, :1] == pytest.approx(logits - logits[:, :1], abs=0.4)


@dataclass(frozen=True, eq=False)
class Idle(Counted):
    def train(self, records, jobs):
        return [self.initial(job.seed).parameters for job in jobs]


def test_fleets_that_learnt_nothing_do_not_clear_a_good_file():
    report = scan(Idle().with_parameters(fitted(quick(), with_share(0.8)).parameters), settings={"gate": {}})
    assert (report.exit_code, report.results[0].trustworthy) == (3, False)
    assert "learnt nothing" in report.results[0].reasons[0]


def test_shadows_that_code_the_column_the_other_way_round_do_not_clear_it():
    theirs = toy_records(3000, seed=1)
    theirs = theirs.but(attributes={"group": np.where(theirs.attributes["group"] == "a", "b", "a")})
    report = scan(settings={"shadow.data": theirs, "gate": {}})
    assert (report.exit_code, report.results[0].gate.limits[0].status) == (3, "passed")
    assert "mislead" in report.summary
