import stat
import threading
import time
from dataclasses import dataclass

import numpy as np
import pytest

import scanner
from models import TRAINED, Parzen, auc_of, digit_groups, figures


def test_the_same_seed_gives_the_same_report_and_trains_nothing_again(recipe):
    first = scanner.scan(recipe)
    assert len(TRAINED) == 2
    assert figures(scanner.scan(recipe)) == figures(first)
    assert len(TRAINED) == 2


def test_another_seed_gives_other_shadows(recipe):
    for seed in (1, 2):
        scanner.scan(recipe, seed=seed)
    assert TRAINED[1] != TRAINED[3]


def test_probes_share_their_siblings(guilty):
    probes = [{"kind": "membership.metric", "thresholds": kind} for kind in ("global", "per-class")]
    scanner.scan(**guilty, probes=probes)
    assert len(TRAINED) == 1


def test_a_changed_option_or_file_reuses_nothing_stale(recipe):
    before = auc_of(scanner.scan(recipe))
    assert auc_of(scanner.scan(recipe, settings={"target.bandwidth": 30})) != before
    assert len(TRAINED) == 4
    inputs, labels = digit_groups(200)[0]
    np.savez(recipe.with_name("in.npz"), inputs=inputs, labels=np.roll(labels, 1))
    scanner.scan(recipe)
    assert len(TRAINED) == 6


@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: data[:999] + b"?" + data[1000:]])
def test_a_damaged_entry_is_trained_again(recipe, damage):
    first = scanner.scan(recipe)
    for entry in scanner.cache_folder("models").glob("*.npz"):
        entry.write_bytes(damage(entry.read_bytes()))
    assert figures(scanner.scan(recipe)) == figures(first)
    assert len(TRAINED) == 4


def test_two_scans_at_once_train_each_model_once(guilty):
    @dataclass(frozen=True)
    class Slow(Parzen):
        def train(self, records, jobs):
            time.sleep(0.5)
            return super().train(records, jobs)

    Slow.__module__ = Parzen.__module__
    reports = []
    scans = [threading.Thread(target=lambda: reports.append(scanner.scan(**guilty | {"target": Slow()}))) for _ in "ab"]
    for method in (threading.Thread.start, threading.Thread.join):
        list(map(method, scans))
    assert len(TRAINED) == 2
    assert figures(reports[0]) == figures(reports[1])


def test_only_the_owner_can_read_the_cache_and_the_evidence(recipe, tmp_path):
    scanner.scan(recipe, out="run")
    private = [tmp_path / "run/evidence.npz", *scanner.cache_folder("models").glob("*.npz")]
    assert [stat.S_IMODE(path.stat().st_mode) for path in private] == [0o600] * 3
