import numpy as np
import pytest

import scanner
from scanner_plugins.splits import ClusteredOptions, ColumnOptions, SampleOptions, SplitOptions, sample, thirds


def test_the_twin_has_the_same_groups_and_never_trains_on_the_members():
    records = scanner.Records(np.arange(300.0)[:, None], modality="values", units=np.arange(300) // 5)
    guilty, twin = (thirds.at_random(records, SplitOptions(innocent=innocent), 0) for innocent in (False, True))
    assert all(np.array_equal(guilty[group], twin[group]) for group in ("members", "non_members", "population"))
    assert len(guilty["members"]) == 30
    assert set(guilty["training"]) - set(twin["training"]) == set(guilty["members"])
    assert sorted(len(set(rows // 5)) * 5 - len(rows) for rows in twin.values()) == [0] * 4


def test_clustering_finds_three_clouds():
    clouds = np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [98, 102, 100]))
    values = 10 * np.eye(3)[clouds] + np.random.default_rng(1).normal(size=(300, 3))
    parts = thirds.by_clusters(scanner.Records(values, modality="values"), ClusteredOptions(), 0)
    assert sorted(tuple(set(clouds[parts[name]])) for name in thirds.PARTS) == [(0,), (1,), (2,)]


@pytest.mark.parametrize(
    "records",
    [
        scanner.Records(np.array(["word"] * 30, dtype=object), modality="text"),
        scanner.Records(np.full((30, 2), np.nan)),
    ],
)
def test_clustering_refuses_text_and_empty_cells(records):
    with pytest.raises(scanner.InputError, match="clustering"):
        thirds.by_clusters(records, ClusteredOptions(), 0)


def test_a_column_of_parts_is_read_in_any_letter_case():
    parts = np.array(["Training", " population", "NON_MEMBERS"] * 4)
    groups = thirds.by_column(scanner.Records(np.zeros((12, 1)), attributes={"Part": parts}), ColumnOptions(), 0)
    assert [groups[name][0] for name in thirds.PARTS] == [0, 1, 2]


def test_the_synthetic_set_has_the_papers_shape_means_and_variance():
    spec = scanner.plugins().get(scanner.ReaderSpec, "synthetic")
    records = spec.load()("synthetic:overlap", spec.options(sequences=100))
    one_pattern = records[records.attributes["part"] == "non_members"][::2]
    assert records.inputs.shape == records.keys.shape == (300, 30, 16)
    measured = (one_pattern.keys.mean(), one_pattern.inputs.mean(), one_pattern.inputs.var())
    assert measured == pytest.approx((1.2, 5.2, 3), abs=0.1)


@pytest.mark.parametrize(("unit", "expected"), [(1, [22, 22, 44]), (5, [25, 25, 45])])
def test_a_sample_has_equal_groups_of_whole_units_that_no_other_group_has(unit, expected):
    records = scanner.Records(np.arange(100.0)[:, None], modality="values", units=np.arange(100) // unit)
    groups = sample.draw(records, SampleOptions(size=22), 0)
    assert [len(rows) for rows in groups.values()] == expected
    assert len(set(np.concatenate(list(groups.values())) // unit)) * unit == sum(expected)
    assert set(groups["members"]) != set(sample.draw(records, SampleOptions(size=22), 1)["members"])
    with pytest.raises(scanner.InputError, match="takes at least 104 records"):
        sample.draw(records, SampleOptions(size=26), 0)
