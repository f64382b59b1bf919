from pathlib import Path

import pytest

import scanner

DATA = {"members": {"path": "toy:300", "rows": ":100"}, "non_members": {"path": "toy:300", "rows": "100:"}}
RECIPE = {"target": {"kind": "toy"}, "data": DATA, "probes": [{"kind": "membership.loss"}]}


def test_a_saved_toy_leaks_as_the_one_that_a_scan_trains():
    scanner.train(RECIPE).save(Path("toy.npz"))
    saved, trained = (scanner.scan(RECIPE, target=path).results[0] for path in ("toy.npz", None))
    assert saved.verdict == "leak"
    assert saved.findings[0].metrics == trained.findings[0].metrics


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"data.members": "toy:many"}, "say how many"),
        ({"target.path": __file__}, "is not a toy"),
        ({"shadow.epoch": 3}, 'Did you mean "epochs"'),
    ],
)
def test_bad_input_is_named(settings, cause):
    with pytest.raises(scanner.InputError, match=cause):
        scanner.scan(RECIPE, settings=settings)
