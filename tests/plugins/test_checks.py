import numpy as np
import pytest

import scanner
from models import digit_groups, two_groups
from scanner_plugins.checks import blind, difficulty, image_features, overlap, traits


def context(first, second, modality="features"):
    inputs, labels = (np.concatenate(parts) for parts in zip(first, second, strict=True))
    records = scanner.Records(inputs, *scanner.encode_labels(labels), modality)
    return scanner.CheckContext(records, two_groups(len(first[1]), len(second[1])), None, seed=0)


def image_groups():
    return [(np.repeat(x[..., None], 3, axis=3), y) for x, y in digit_groups(150, 150, images=True)]


def test_the_duplicates_that_real_tables_have_are_no_objection():
    generator = np.random.default_rng(0)
    draws = [[(x, x[:, 0]) for x in generator.integers(0, 4, (2, 300, 3))] for _ in range(40)]
    p_values = [overlap.check(context(*groups)).p_value for groups in draws]
    assert np.median(p_values) > 0.2
    assert min(p_values) > 0.0005


def test_copies_across_the_groups_fail_and_mostly_the_same_records_are_bad_input():
    ((x, y),) = digit_groups(600)
    assert overlap.check(context((x[:300], y[:300]), (x[270:], y[270:]))).p_value < 0.001
    with pytest.raises(scanner.InputError, match="250 of the smaller one's 300"):
        overlap.check(context((x[:300], y[:300]), (x[50:], y[50:])))


def test_a_shift_in_one_trait_is_named():
    members, (images, labels) = image_groups()
    darker = traits.check(context(members, (images // 2, labels), "images"))
    assert darker.p_value < 1e-6
    assert "lower among the non-members" in darker.detail
    members, (x, y) = digit_groups(500, 500)
    lacking = traits.check(context(members, (x[y != 7], y[y != 7])))
    assert lacking.p_value < 1e-6
    assert 'class "7"' in lacking.detail


def test_the_blind_classifier_finds_a_shift_that_no_single_trait_shows():
    generator = np.random.default_rng(0)
    x, y = generator.normal(size=(2, 400, 4)), generator.integers(0, 2, (2, 400))
    x[:, :, 0] += np.array([[1], [-1]]) * (2 * y - 1)  # The groups differ within each class, in opposite ways.
    shifted = context((x[0], y[0]), (x[1], y[1]))
    assert blind.check(shifted).p_value < 1e-6 < 0.005 < traits.check(shifted).p_value


def test_the_blind_classifier_is_scored_on_held_out_records():
    aucs = [blind.check(context(*digit_groups(200, 200, seed=seed))).metrics["auc"].value for seed in range(10)]
    assert 0.47 < np.mean(aucs) < 0.56


@pytest.mark.parametrize("spoilt", [0, 1])
def test_label_errors_in_either_group_are_found_in_images(spoilt):
    groups = image_groups()
    images, labels = groups[spoilt]
    groups[spoilt] = (images, (labels + (np.arange(150) < 35)) % 10)
    found = difficulty.check(context(*groups, "images"))
    assert found.p_value < 0.005
    assert ("easier", "harder")[spoilt] in found.detail


def test_without_the_public_network_the_checks_say_that_they_are_weaker(monkeypatch):
    monkeypatch.setattr(image_features, "PUBLIC_NETWORK", "not_a_model")
    assert "weaker" in blind.check(context(*image_groups(), "images")).detail
