"""An untrained model, pickled for a worker with one thread, learns what it would have in the scan's process."""

import os
import pickle

import cloudpickle
import numpy as np
import pytest
import torch

import scanner
from prompts import digit_records, small_prompt
from scanner.testing import toy_values
from scanner.toolkit import backbones
from scanner.toolkit.hardware import Hardware
from scanner.toolkit.network_options import NetworkOptions
from scanner_plugins.executors import LocalOptions, local
from scanner_plugins.generator.built_in import BuiltIn
from scanner_plugins.generator.task import Task


@pytest.fixture(autouse=True)
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def check_on_one_thread(blank, records):
    jobs = [scanner.TrainingJob(np.arange(len(records)), 3)]
    work = scanner.Work(
        lambda job, send: list(blank.train(records, [job])), 1, jobs.__getitem__, id, 0, blank.placement
    )
    ((_, (here,)),) = local.execute(work, LocalOptions())
    assert torch.get_num_threads() == 2
    sent = cloudpickle.dumps(blank)
    torch.set_num_threads(1)
    copy = pickle.loads(sent)
    (there,) = copy.train(records, jobs)
    assert {name: value.tobytes() for name, value in there.items()} == {k: v.tobytes() for k, v in here.items()}
    return copy


def test_a_prompt_needs_no_file_and_takes_the_workers_threads(monkeypatch):
    records = digit_records(16)
    blank = small_prompt(records)
    monkeypatch.setattr(backbones, "_load", None)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 61)
    copy = check_on_one_thread(blank, records)
    assert (copy.pipeline.hardware.threads, copy.identity) == (1, blank.identity)


def test_the_quick_generator():
    records, options = toy_values(128), NetworkOptions.parse({"training": {"epochs": 2}})
    check_on_one_thread(BuiltIn(options, Task.of(records, (3,)), Hardware.find("cpu")), records)
