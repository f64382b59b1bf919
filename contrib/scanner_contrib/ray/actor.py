"""What runs on a Ray worker."""

import importlib.metadata
import socket
import threading
from collections.abc import Iterator
from queue import SimpleQueue

from scanner import InputError
from scanner.toolkit.responder import Responder, pack

MUST_MATCH = ("model-privacy-scanner", "scikit-learn", "torch")
"""A worker with other versions would fill the cache with models that the scan would not have trained."""


def versions() -> dict[str, str]:
    return {name: importlib.metadata.version(name).partition("+")[0] for name in MUST_MATCH}


class Actor:
    def __init__(self, wanted: dict[str, str]) -> None:
        self._responder = Responder()
        self._faults = [
            f"the Ray worker on {socket.gethostname()} has {name} {version}, and the scan has {wanted[name]}. "
            "Install the same on every machine."
            for name, version in versions().items()
            if version != wanted[name]
        ]

    def ask(self, request: bytes) -> Iterator[bytes]:
        if self._faults:
            yield pack("error", InputError(*self._faults))
            return
        posts: SimpleQueue[bytes] = SimpleQueue()

        def answer() -> None:
            try:
                self._responder.answer(request, posts.put)
            finally:
                posts.put(b"")

        threading.Thread(target=answer, daemon=True).start()
        while message := posts.get():
            yield message
