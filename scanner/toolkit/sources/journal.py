"""An endpoint's answers, kept only so that an interrupted run does not pay for them twice."""

import io
import sqlite3
import time
import weakref
from contextlib import suppress

import numpy as np
from filelock import FileLock, Timeout

import scanner

KEPT_SECONDS = 3 * 86_400
"""The model behind an address can change, so older answers are thrown away."""


class Journal:
    def __init__(self, identity: str) -> None:
        self._path = scanner.cache_folder("answers") / f"{identity}.sqlite"
        self._lock = FileLock(self._path.with_suffix(".lock"), mode=0o600)
        with suppress(Timeout):  # The same scan is running elsewhere, so this one keeps its answers in memory.
            self._lock.acquire(blocking=False)
        if self._lock.is_locked and self._path.exists() and time.time() - self._path.stat().st_mtime > KEPT_SECONDS:
            self._path.unlink()
        try:
            self._open()
        except sqlite3.DatabaseError:
            self._path.unlink()
            self._open()

    def _open(self) -> None:
        if self._lock.is_locked:
            self._path.touch(mode=0o600)
        self._database = sqlite3.connect(self._path if self._lock.is_locked else ":memory:", isolation_level=None)
        weakref.finalize(self, self._database.close)
        self._database.executescript(
            "PRAGMA synchronous = OFF;"
            "CREATE TABLE IF NOT EXISTS answers (request, asking, outputs, PRIMARY KEY (request, asking));"
            "CREATE TABLE IF NOT EXISTS charges (queries);"
        )
        self.spent: int = self._database.execute("SELECT coalesce(sum(queries), 0) FROM charges").fetchone()[0]

    def charge(self, queries: int) -> None:
        self._database.execute("INSERT INTO charges VALUES (?)", (queries,))
        self.spent += queries

    def get(self, request: str, asking: int) -> scanner.Array | None:
        """The answer from when this request was made for the `asking`th time. A model may sample."""
        query = "SELECT outputs FROM answers WHERE request = ? AND asking = ?"
        row = self._database.execute(query, (request, asking)).fetchone()
        return np.load(io.BytesIO(row[0]), allow_pickle=False) if row else None

    def put(self, request: str, asking: int, outputs: scanner.Array) -> None:
        np.save(file := io.BytesIO(), outputs, allow_pickle=False)
        self._database.execute("REPLACE INTO answers VALUES (?, ?, ?)", (request, asking, file.getvalue()))

    def forget_answers(self) -> None:
        self._database.execute("DELETE FROM answers")

    def close(self, *, keep: bool) -> None:
        self._database.close()
        if self._lock.is_locked and not keep:
            self._path.unlink(missing_ok=True)
        self._lock.release()
