"""A worker process on this machine. loky starts it, because it does not run the user's script again."""

import os
import signal
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from queue import SimpleQueue

from joblib.externals.loky.backend.process import LokyProcess

from scanner.toolkit.dispatch import LostError
from scanner.toolkit.responder import ONE_THREAD, Responder


@dataclass(frozen=True)
class NewProcess:
    path: tuple[str, ...]
    """The `sys.path` that it inherits. A worker with another might not find the user's modules."""
    gpu: str | None = None

    def __call__(self) -> Process:
        return Process(ONE_THREAD if self.gpu is None else ONE_THREAD | {"CUDA_VISIBLE_DEVICES": self.gpu})


class Process:
    def __init__(self, environment: dict[str, str]) -> None:
        self._pipe, theirs = Pipe()
        self._process = LokyProcess(target=_serve, args=(theirs,), daemon=True, env=environment)
        with theirs:
            self._process.start()

    def ask(self, request: bytes) -> Iterator[bytes]:
        try:
            self._pipe.send_bytes(request)
            while True:
                yield self._pipe.recv_bytes()
        except EOFError, OSError:
            self._process.join(timeout=1)
            code = self._process.exitcode
            raise LostError(f"signal {-code}" if code and code < 0 else f"exit code {code}") from None

    def kill(self) -> None:
        if self._process.is_alive():
            os.kill(self._process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self._process.join()


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the scan too, which then ends its workers.
    requests: SimpleQueue[bytes] = SimpleQueue()

    def listen() -> None:
        """The pipe closes however the scan ends, and this thread sees that in the middle of a task."""
        try:
            while True:
                requests.put(pipe.recv_bytes())
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    responder = Responder()
    while True:
        responder.answer(requests.get(), pipe.send_bytes)
