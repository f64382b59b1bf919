import numpy as np
import pytest
from hypothesis import given, strategies as st

import scanner
from models import Parzen, digit_groups, figures
from scanner.contract.labels import align, common_classes

SPELLINGS = {
    "strings": lambda y: np.array(list("abcdefghij"))[y],
    "one-based": lambda y: y + 1,
    "one-hot": lambda y: np.eye(10)[y],
    "floats in a column": lambda y: y[:, None].astype(float),
    "digits as bytes": lambda y: y.astype("S1"),
}


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_labels_give_the_same_result_however_they_are_written(guilty, spell):
    respelt = {key: (guilty[key][0], spell(guilty[key][1])) for key in ("members", "non_members")}
    assert figures(scanner.scan(**guilty | respelt))["findings"] == figures(scanner.scan(**guilty))["findings"]


def test_a_class_that_is_rare_or_missing_from_a_group_stays_aligned():
    (x, y), (x2, y2) = digit_groups(300, 300)
    names = np.array(list("abcdefghij"))
    lonely = (y != 3) | (np.arange(300) == np.argmax(y == 3))
    members, non_members = (x[lonely], names[y[lonely]]), (x2[y2 != 3], names[y2[y2 != 3]])
    report = scanner.scan(target=Parzen().fit(x, y), members=members, non_members=non_members)
    assert report.results[0].utility.value > 0.9
    assert len(report.results[0].findings) == 6


def test_numbers_sort_by_value_and_match_numbered_classes_by_name():
    assert scanner.encode_labels(np.array(["10", "9", "2"]))[1] == ("2", "9", "10")
    assert align(common_classes([("0", "2"), ("2", "4")]), ("0", "2", "4", "6", "8")).tolist() == [0, 1, 2]


def test_numbers_that_could_count_from_0_or_from_1_are_refused():
    with pytest.raises(scanner.InputError, match="from 0 or from 1"):
        align(("1", "2", "3"), tuple("abcd"))


def test_under_declared_names_that_are_numbers_a_label_is_still_a_position():
    codes, classes = scanner.encode_labels(np.array([2, 3]), ["0", "1", "10", "2"])
    assert [classes[code] for code in codes] == ["10", "2"]


def test_a_declared_order_of_classes_is_kept():
    codes, classes = scanner.encode_labels(np.array([0, 1, 1]), ["zebra", "ant"])
    assert (codes.tolist(), classes) == ([0, 1, 1], ("zebra", "ant"))
    assert common_classes([classes, ("Ant",), ("0", "1")]) == classes


def test_letter_case_separates_letters_but_not_words():
    assert len(scanner.encode_labels(np.array(["Cat", "cat ", "CAT"]))[1]) == 1
    assert len(scanner.encode_labels(np.array(["A", "a"]))[1]) == 2


@pytest.mark.parametrize("labels", [np.array([1.0, np.nan]), np.array(["a", None]), np.array(["a", " "])])
def test_a_missing_label_is_an_error_that_names_the_record(labels):
    with pytest.raises(scanner.InputError, match="record 2"):
        scanner.encode_labels(labels)


def test_classes_that_do_not_fit_are_both_named():
    with pytest.raises(scanner.InputError, match=r"cat, fox.*cat, dog"):
        align(("cat", "fox"), ("cat", "dog"))


@given(st.lists(st.integers(-50, 50), min_size=1))
def test_encoding_loses_nothing(values):
    codes, classes = scanner.encode_labels(np.array(values))
    assert [int(classes[code]) for code in codes] == values


def test_a_label_is_one_class_however_its_accent_or_full_stop_was_typed():
    codes, classes = scanner.encode_labels(np.array(["\u00e9meu", "e\u0301meu", "\u00c9meu.", "dog"]))
    assert (len(classes), len(set(codes[:3]))) == (2, 1)
