import itertools

import pytest

import scanner
from scanner_plugins.prompt_studies.drops import averages


def sweep(rows, recipe=None):
    """A report from each scan's settings and its one attack's accuracy."""

    def result(settings, accuracy):
        metrics = {"accuracy": scanner.Estimate(value=accuracy)}
        fields = {"probe": "attack", "variant": "default", "group": "members", "p_value": 1, "seconds": 0, "plots": {}}
        findings = [scanner.Finding(metrics=metrics, **fields)]
        return scanner.Result.model_construct(settings={"repeat": 0} | settings, group="members", findings=findings)

    return scanner.Report.model_construct(results=list(itertools.starmap(result, rows)), recipe=recipe or {})


def heat_map(accuracies, target="target.backbone", shadow="shadow.backbone", **others):
    cells = zip(itertools.product("ab", "ab"), accuracies, strict=True)
    return [({target: own, shadow: theirs, **others}, accuracy) for (own, theirs), accuracy in cells]


def test_each_cell_is_set_against_its_own_targets_diagonal():
    rows = heat_map([0.9, 0.7, 0.6, 0.6]) + heat_map([0.9, 0.5, 0.6, 0.6], repeat=1)
    ((accuracy, drop),) = averages(sweep(rows)).values()
    assert accuracy.value == pytest.approx(0.675)
    # The repeats' drops are 0.05 and 0.10, and Student's t for one degree of freedom is 12.706.
    assert (drop.value, drop.high) == pytest.approx((0.075, 0.075 + 12.706 * 0.025), abs=1e-4)


def test_the_sweeps_other_keys_are_kept_apart():
    rows = [
        row
        for size, accuracies in ((1, [0.9, 0.5, 0.5, 0.9]), (2, [0.6, 0.7, 0.6, 0.6]))
        for row in heat_map(accuracies, "data.source", "shadow.data", size=size)
    ]
    found = averages(sweep(rows, {"data": {"split": {"kind": "sample"}}}))
    assert {group: drop.value for (group, _), (_, drop) in found.items()} == pytest.approx(
        {"size = 1": 0.2, "size = 2": -0.025}
    )


def test_the_targets_value_may_stand_in_the_recipe_and_must_be_among_the_shadows():
    rows = [({"shadow.training.epochs": 30}, 0.6), ({"shadow.training.epochs": 50}, 0.8)]
    ((_, drop),) = averages(sweep(rows, {"target": {"training": {"epochs": 50}}})).values()
    assert (drop.value, drop.low) == (pytest.approx(0.1), None)
    with pytest.raises(scanner.InputError, match="no shadow matches"):
        averages(sweep(rows, {"target": {"training": {"epochs": 40}}}))


def test_a_sweep_that_leaves_the_shadow_alone_is_refused():
    with pytest.raises(scanner.InputError, match=r"not a sweep over a key of \[shadow\]"):
        averages(sweep([({"target.backbone": "a"}, 0.6)]))
