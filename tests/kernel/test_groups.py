from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import scanner
from models import digit_groups, figures


@pytest.fixture
def seen(register):
    """What a third party's probe was handed."""
    contexts = []

    def spy(context, options):
        contexts.append(context)
        return scanner.Evidence(np.arange(len(context.records)))  # It bets that the order tells.

    register(scanner.ProbeSpec, "spy", spy, siblings=lambda options: 2)
    return contexts


def records(pair, **attributes):
    return scanner.Records(pair[0], *scanner.encode_labels(pair[1]), attributes=attributes)


def test_a_probe_is_handed_the_same_thing_whichever_group_is_which(innocent, seen):
    first = records(innocent["members"], person=np.char.add("train_", (np.arange(700) // 2).astype(str)))
    second = records(innocent["non_members"], person=np.char.add("test_", (np.arange(700) // 2).astype(str)))
    for members, non_members in ((first, second), (second, first)):
        scanner.scan(target=innocent["target"], members=members, non_members=non_members, unit="person", probes=["spy"])
    one, other = seen
    assert (one.records.digest, one.seed) == (other.records.digest, other.seed)
    assert np.array_equal(one.records.units, other.records.units)
    assert one.siblings(1)[0].members.digest == other.siblings(1)[0].members.digest
    assert one.records.attributes == {}


def test_copies_of_a_record_are_not_left_in_the_order_of_their_groups(register):
    def by_place(context, options):
        marks = context.records.fingerprints
        return scanner.Evidence(np.searchsorted(marks, marks) - np.arange(len(marks)))

    register(scanner.ProbeSpec, "place", by_place)
    inputs = np.random.default_rng(0).integers(0, 3, (2, 600, 2))
    groups = {key: (x, x[:, 0]) for key, x in zip(("members", "non_members"), inputs, strict=True)}
    assert scanner.scan(target=object(), probes=["place"], **groups).results[0].p_value > 0.01


def test_a_probe_cannot_change_the_records_for_the_next(innocent, seen):
    scanner.scan(**innocent, probes=["spy"])
    with pytest.raises(ValueError, match="read-only"):
        seen[0].records.inputs[0] = 0


def test_reordering_a_file_changes_nothing(guilty):
    order = np.random.default_rng(0).permutation(300)
    shuffled = {key: tuple(part[order] for part in guilty[key]) for key in ("members", "non_members")}
    assert figures(scanner.scan(**guilty | shuffled)) == figures(scanner.scan(**guilty))


def test_audited_records_and_their_units_are_taken_out_of_the_population(guilty, seen):
    members, non_members, others = (
        records(pair, person=np.arange(len(pair[1])) + start)
        for pair, start in zip(digit_groups(300, 300, 400), (0, 300, 590), strict=True)
    )
    population = replace(others, inputs=np.concatenate([others.inputs[:-50], non_members.inputs[:50]]))
    groups = {"members": members, "non_members": non_members, "population": population}
    report = scanner.scan(**guilty | groups, unit="person", probes=["spy"])
    assert any("left out 60 records" in note for note in report.results[0].notes)
    for sibling in seen[0].siblings(2):
        assert not np.isin(sibling.members.fingerprints, seen[0].records.fingerprints).any()


def test_siblings_train_on_whole_units_and_pairs_of_them_swap_halves(innocent, seen):
    groups = {
        key: records(innocent[key], person=np.arange(700) // 7 + 100 * n)
        for n, key in enumerate(("members", "non_members"))
    }
    scanner.scan(**innocent | groups, unit="Person", probes=["spy"])
    first, second = seen[0].siblings(2)
    assert len(first.members) == 700
    assert not set(first.members.units) & set(first.non_members.units)
    assert first.members.digest == second.non_members.digest


def test_groups_of_different_kinds_are_refused(guilty):
    with pytest.raises(scanner.InputError, match=r"members holds labelled features of shape \(64,\).*images"):
        scanner.scan(**guilty | {"non_members": digit_groups(50, images=True)[0]})


def test_members_that_are_the_non_members_are_refused_beside_suspects_or_in_another_precision(guilty):
    inputs, labels = guilty["members"]
    for changes in (
        {"non_members": guilty["members"], "suspects": guilty["non_members"]},
        {"members": (inputs / 3, labels), "non_members": ((inputs / 3).astype(np.float32), labels)},
    ):
        with pytest.raises(scanner.InputError, match="overlap"):
            scanner.scan(**guilty | changes)


def test_how_a_group_was_stored_does_not_show_in_its_records(register):
    def look(context, options):
        forms.update((type(row), np.asarray(row).base is None, repr(row)[:30]) for row in context.records.inputs)
        return scanner.Evidence(np.zeros(len(context.records)))

    register(scanner.ProbeSpec, "look", look)
    forms, images = set(), np.random.default_rng(0).integers(0, 256, (8, 130, 130, 3), dtype=np.uint8)
    for index, image in enumerate(images[4:]):
        Path(f"folder/{index % 2}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(f"folder/{index % 2}/{index}.png")
    scanner.scan(target=object(), members=(images[:4], [0, 1, 0, 1]), non_members="folder", probes=["look"])
    assert len(forms) == 1


def test_changed_inputs_have_another_digest():
    original = records(digit_groups(5)[0])
    assert original.digest != replace(original, inputs=original.inputs + 1).digest
    assert original.digest != original.but(inputs=original.inputs + 1).digest
