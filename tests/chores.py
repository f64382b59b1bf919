"""Work for executors, whose tasks misbehave on demand. Workers import this."""

import itertools
import os
import signal
import time

import psutil

import scanner


def work(perform, count, *, seconds=0.0, **placement):
    """The work, and the progress that it keeps. A task is its number and its latest progress."""
    kept = {}

    def keep(progress):
        kept[progress[0]] = progress[1]

    placed = scanner.Placement(**placement)
    return scanner.Work(perform, count, lambda number: (number, kept.get(number)), keep, seconds, placed), kept


def where(task, send):
    return os.getpid()


def hangs_once(task, send):
    """Task 1 sends its process's number as progress, and then never ends. It does end if resumed."""
    number, progress = task
    if number == 1 and progress is None:
        send((number, os.getpid()))
        time.sleep(600)
    return progress, os.getpid()


def always_dies(task, send):
    os.kill(os.getpid(), signal.SIGKILL)


def refuses(task, send):
    raise scanner.InputError("labels: there are none.", "size: too small.")


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def check_that_a_killed_workers_task_resumes(execute):
    chores, kept = work(hangs_once, 6)
    results = execute(chores)
    others = dict(itertools.islice(results, 5))
    assert eventually(lambda: kept)  # While the scan asks for no result.
    os.kill(kept[1], signal.SIGKILL)
    ((number, (progress, pid)),) = results
    assert (sorted(others), number, progress) == ([0, 2, 3, 4, 5], 1, kept[1])
    assert pid not in (kept[1], os.getpid())


def eventually(condition):
    """Waits far longer than any machine needs."""
    for _ in range(2400):
        if condition():
            return True
        time.sleep(0.05)
    return False
