import numpy as np
import pytest

import scanner
from models import Parzen, digit_groups
from scanner.judging.suspects import conformal_p_values


def test_p_values_by_hand_with_a_tie_and_with_units():
    scores, others = np.array([0.0, 2, 5]), np.array([3.0, 1, 2, 2])
    assert conformal_p_values(scores, others, np.arange(4)) == pytest.approx([1, 4 / 5, 1 / 5])
    assert conformal_p_values(scores, others, np.array([7, 0, 0, 0])) == pytest.approx([1, (2 + 2 / 3) / 3, 1 / 3])


def test_few_of_the_flagged_suspects_were_not_used():
    wrong = []
    for seed in range(10):
        used, unused, non_members = digit_groups(200, 200, 600, seed=seed)
        suspects = tuple(map(np.concatenate, zip(used, unused, strict=True)))
        arguments = {"suspects": suspects, "non_members": non_members, "settings": {"false_discoveries": 0.2}}
        records = scanner.scan(target=Parzen(4).fit(*used), probes=["membership.loss"], **arguments).results[0].records
        wrong += (records.rows[records.flagged] >= 200).tolist()
    assert len(wrong) > 300
    assert np.mean(wrong) < 0.2


def test_too_few_non_members_to_flag_anyone_is_said_with_the_number_it_takes():
    suspects, non_members = digit_groups(300, 15)
    arguments = {"suspects": suspects, "non_members": non_members, "probes": ["membership.loss"]}
    shortlist = scanner.scan(target=Parzen(4).fit(*suspects), **arguments).results[0].shortlist
    assert (shortlist.count, "at least 19" in shortlist.explanation) == (0, True)
