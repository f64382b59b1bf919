import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest
import threadpoolctl

import chores
import scanner
from scanner.toolkit import dispatch
from scanner.toolkit.progress import progress
from scanner_plugins.executors import LocalOptions, local, processes


def execute(work, workers=2):
    return local.execute(work, LocalOptions(workers=workers))


@pytest.mark.parametrize(
    ("cores", "count", "seconds", "placement", "workers"),
    [
        (4, 1, 1e4, {}, 0),
        (4, 8, 0.1, {}, 0),
        (4, 8, 1, {}, 4),
        (4, 3, 10, {}, 3),
        (4, 10_000, 1e-3, {}, 0),
        (4, 64, 100, {"fills_machine": True}, 0),
        (32, 16, 100, {"fills_machine": True}, 0),
        (32, 33, 100, {"fills_machine": True}, 0),
        (32, 64, 100, {"fills_machine": True}, 32),
    ],
)
def test_workers_start_only_where_they_pay(cold, monkeypatch, cores, count, seconds, placement, workers):
    monkeypatch.setattr(local.joblib, "cpu_count", lambda: cores)
    work, _ = chores.work(chores.where, count, seconds=seconds, start_seconds=2, **placement)
    assert cold(work) == workers


@pytest.fixture
def cold(monkeypatch):
    """How many workers some work would get, in a process that has none yet."""
    monkeypatch.setattr(dispatch, "_idle", {})
    monkeypatch.setattr(local, "_forgone_seconds", 0)
    monkeypatch.setattr(local, "dispatch", lambda work, hires: len(hires))
    monkeypatch.setattr(local, "_here_while_quick", lambda work, hires: 0)
    return lambda work: execute(work, None)


def test_many_small_pieces_of_work_come_to_pay_for_workers(cold, monkeypatch):
    monkeypatch.setattr(local.joblib, "cpu_count", lambda: 2)
    work, _ = chores.work(chores.where, 8, seconds=0.2, start_seconds=2)
    assert [cold(work) for _ in range(3)] == [0, 0, 2]


def test_tasks_that_prove_slower_than_their_estimate_move_to_workers(monkeypatch):
    def perform(task, send):
        time.sleep(0.05)
        return task[0], os.getpid()

    monkeypatch.setattr(local.joblib, "cpu_count", lambda: 2)
    work, _ = chores.work(perform, 8, seconds=0, start_seconds=0.1)
    results = dict(execute(work, None))
    assert [task for task, _ in map(results.get, range(8))] == list(range(8))
    assert [pid == os.getpid() for _, pid in map(results.get, range(8))] == [True] * 2 + [False] * 6


def test_each_worker_sees_one_of_the_visible_gpus_and_one_gpu_needs_no_worker(monkeypatch):
    work, _ = chores.work(lambda task, send: os.environ["CUDA_VISIBLE_DEVICES"], 1, seconds=100, gpu=True)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)

    def perform(task, send):
        Path(gpu := os.environ["CUDA_VISIBLE_DEVICES"]).touch()
        assert chores.eventually(lambda: len(list(Path().glob("[0-9]*"))) == 2)
        return gpu

    assert sorted(dict(execute(replace(work, perform=perform, count=2), None)).values()) == ["3", "5"]
    monkeypatch.setattr("torch.cuda.device_count", lambda: 1)
    assert dict(execute(replace(work, perform=chores.where, count=2), None)) == {0: os.getpid(), 1: os.getpid()}


def test_workers_have_one_thread_and_no_bars_and_get_perform_once(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    calls = []

    def perform(task, send):
        calls.append(task)
        threads = {pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
        return os.getpid(), len(calls), threads, progress("Training", 1, "images").disable

    results = [result for _, result in execute(chores.work(perform, 12)[0])]
    assert len({(pid, count) for pid, count, *_ in results}) == 12
    assert all(pid != os.getpid() and threads == {1} and hidden for pid, _, threads, hidden in results)


def test_later_work_gets_the_same_workers_until_they_have_idled(monkeypatch):
    monkeypatch.setattr(dispatch, "_idle", {})
    work, _ = chores.work(chores.where, 2)
    hire = processes.NewProcess(tuple(sys.path))
    first = dict(dispatch.dispatch(work, [hire]))
    monkeypatch.setattr(dispatch, "IDLE_SECONDS", 0)
    assert dict(dispatch.dispatch(work, [hire])) == first
    assert chores.eventually(lambda: not chores.is_running(first[0]))


def test_few_tasks_are_built_ahead_of_the_scan():
    built = []
    work = replace(chores.work(chores.where, 200)[0], task=built.append)
    for taken, _ in enumerate(execute(work), 1):
        assert len(built) <= taken + 4
    assert sorted(built) == list(range(200))


def test_a_killed_workers_task_resumes_from_its_progress():
    chores.check_that_a_killed_workers_task_resumes(execute)


def test_a_task_that_kills_every_worker_is_given_up(monkeypatch):
    monkeypatch.setattr(dispatch, "ATTEMPTS", 2)
    with pytest.raises(dispatch.LostError, match=r"2 workers were lost on the same task \(signal 9\).*memory"):
        list(execute(chores.work(chores.always_dies, 2)[0]))


def test_an_input_error_arrives_as_itself():
    with pytest.raises(scanner.InputError) as raised:
        list(execute(chores.work(chores.refuses, 2)[0]))
    assert raised.value.problems == ("labels: there are none.", "size: too small.")


def test_an_error_that_does_not_pickle_arrives_by_name():
    class OddError(Exception):
        def __init__(self, first, second):
            super().__init__(f"{first} and {second}")

    def perform(task, send):
        raise OddError(1, 2)

    with pytest.raises(RuntimeError, match="OddError: 1 and 2"):
        list(execute(chores.work(perform, 2)[0]))


UNGUARDED = """
import os, time
import scanner
from scanner_plugins.executors import LocalOptions, local

def perform(task, send):
    send(os.getpid())
    time.sleep(600)

keep = lambda pid: os.write(1, b"%d\\n" % pid)
list(local.execute(scanner.Work(perform, 2, int, keep, 0, scanner.Placement()), LocalOptions(workers=2)))
"""


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_unguarded_script_that_is_stopped_leaves_no_worker(how):
    Path("script.py").write_text("import signal; signal.signal(2, signal.default_int_handler)" + UNGUARDED)
    with subprocess.Popen([sys.executable, "script.py"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as scan:
        workers = [int(scan.stdout.readline()) for _ in range(2)]
        assert all(map(chores.is_running, workers))
        scan.send_signal(how)
    assert chores.eventually(lambda: not any(map(chores.is_running, workers)))
