"""The scan's side of an executor: it hands tasks to workers, and to others when those are lost.

Each worker has a thread here, so progress is kept and workers are fed while the scan is busy with a result.
"""

import logging
import pickle
import sys
import threading
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from queue import PriorityQueue, SimpleQueue
from typing import Any, Protocol

from scanner import Work

from .progress import progress
from .responder import pack

ATTEMPTS = 4
IDLE_SECONDS = 30
"""How long a worker waits for more work, since a scan or a sweep asks many times and imports are slow."""
STOP = -1

log = logging.getLogger("scanner")


class LostError(Exception):
    """A worker died. The message says how, as far as that is known."""


class Worker(Protocol):
    def ask(self, request: Any) -> Iterator[bytes]:
        """What its `Responder` posts for this request. Raises `LostError`."""

    def kill(self) -> None:
        """From any thread, and even if it is dead. It interrupts `ask`."""


class Hire(Protocol):
    """Starts a worker without waiting for it. Those that are equal start workers that can stand in for each other."""

    def __call__(self) -> Worker: ...


_idle: dict[Worker, tuple[Hire, threading.Timer]] = {}
_idle_lock = threading.Lock()


def is_waiting(hire: Hire) -> bool:
    """Whether such a worker is left from earlier work."""
    with _idle_lock:
        return any(kind == hire for kind, _ in _idle.values())


def dispatch(
    work: Work, hires: Sequence[Hire], share: Callable[[bytes], Any] = lambda request: request
) -> Generator[tuple[int, Any]]:
    """Each task's number and result. `share` may store the large request that every worker gets."""
    _end_idle(lambda worker, hire: hire not in hires)  # They may hold the cores that new ones need.
    crew = _Crew(work, share(pack("perform", work.perform)))
    threads = [threading.Thread(target=crew.serve, args=(hire,), daemon=True) for hire in hires]
    ahead, done = min(work.count, 2 * len(hires)), 0
    for number in range(ahead):
        crew.todo.put(number)
    try:
        for thread in threads:
            thread.start()
        with progress("Training", work.count, "tasks") as bar:
            while done < work.count:
                if isinstance(outcome := crew.outcomes.get(), BaseException):
                    raise outcome
                if done + ahead < work.count:
                    crew.todo.put(done + ahead)
                done += 1
                bar.update()
                yield outcome
    finally:
        if not sys.is_finalizing():  # By then the threads are frozen, and the workers end with this process.
            crew.dismiss(reuse=done == work.count and not work.placement.gpu)  # An idle one would hold a GPU's memory.
            for _ in threads:
                crew.todo.put(STOP)
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join()


class _Crew:
    def __init__(self, work: Work, perform: Any) -> None:
        self.todo: PriorityQueue[int] = PriorityQueue()
        self.outcomes: SimpleQueue[tuple[int, Any] | BaseException] = SimpleQueue()
        self._work, self._perform = work, perform
        self._lock, self._one_task_at_a_time = threading.Lock(), threading.Lock()
        self._hired: dict[Worker, Hire] = {}
        self._ready: set[Worker] = set()
        self._losses: Counter[int] = Counter()
        self._dismissed = False

    def serve(self, hire: Hire) -> None:
        try:
            while worker := self._started(hire):
                self._feed(worker)
        except BaseException as error:  # It is raised again in the scan's thread.
            self.outcomes.put(error)

    def dismiss(self, *, reuse: bool) -> None:
        with self._lock:
            self._dismissed = True
            for worker, hire in self._hired.items():
                if reuse and worker in self._ready:
                    _rest(worker, hire)
                else:
                    worker.kill()

    def _started(self, hire: Hire) -> Worker | None:
        """A worker that holds `perform`. Until then it takes no task, as a cluster may never find room for it."""
        failures = 0
        while True:
            with self._lock:
                if self._dismissed:
                    return None
                worker = (rested := _wake(hire)) or hire()
                self._hired[worker] = hire
            try:
                self._result(worker, self._perform)
            except LostError as error:
                self._drop(worker)
                failures += rested is None
                if failures == ATTEMPTS:
                    raise _given_up("as they started", error) from None
            else:
                self._ready.add(worker)
                return worker

    def _feed(self, worker: Worker) -> None:
        while (number := self.todo.get()) != STOP and not self._dismissed:
            try:
                self.outcomes.put((number, self._result(worker, self._request(number))))
            except LostError as error:
                self._drop(worker)
                self._losses[number] += 1
                if self._losses[number] == ATTEMPTS:
                    raise _given_up("on the same task", error) from None
                if not self._dismissed:
                    log.warning("a worker was lost (%s). Its task runs again.", error)
                self.todo.put(number)
                return

    def _request(self, number: int) -> bytes:
        with self._one_task_at_a_time:
            return pack("task", self._work.task(number))

    def _result(self, worker: Worker, request: Any) -> Any:
        for kind, value in map(pickle.loads, worker.ask(request)):
            if kind == "result":
                return value
            if kind == "error":
                raise value
            self._work.keep(value)
        raise LostError("it gave no answer")

    def _drop(self, worker: Worker) -> None:
        with self._lock:
            del self._hired[worker]
            worker.kill()


def _given_up(when: str, error: LostError) -> LostError:
    return LostError(
        f"{ATTEMPTS} workers were lost {when} ({error}). If memory ran out, lower executor.workers. "
        "Run the same command again to resume."
    )


def _rest(worker: Worker, hire: Hire) -> None:
    timer = threading.Timer(IDLE_SECONDS, _end_idle, [lambda idle, hire: idle is worker])
    timer.daemon = True
    with _idle_lock:
        _idle[worker] = hire, timer
    timer.start()


def _end_idle(is_chosen: Callable[[Worker, Hire], bool]) -> None:
    with _idle_lock:
        for worker in [worker for worker, (hire, _) in _idle.items() if is_chosen(worker, hire)]:
            _idle.pop(worker)[1].cancel()
            worker.kill()


def _wake(hire: Hire) -> Worker | None:
    with _idle_lock:
        worker = next((worker for worker, (kind, _) in _idle.items() if kind == hire), None)
        if worker:
            _idle.pop(worker)[1].cancel()
        return worker
