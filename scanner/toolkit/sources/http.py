"""A JSON endpoint as a source: batches, a rate, a budget, retries and resuming."""

import hashlib
import json
import logging
import os
import re
import time
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
import numpy as np

import scanner
from scanner import Array, InputError

from ..progress import progress
from . import HttpOptions, Source
from .journal import Journal
from .mapping import BATCH, SINGLE, fill, outputs_in, placeholders
from .maps import Names

VARIABLE = re.compile(r"\$\{(\w+)\}")
LARGEST_REPLY = 256 * 2**20
UNBOUNDED = ("br", "zstd")
LONGEST_WAIT = 600
KEPT_FOR_RETRIES = 0.05
RESUME = "Run the same command again to resume: the answers so far are kept for three days."

log = logging.getLogger("scanner")


class RetryError(Exception):
    def __init__(self, cause: str, *, wait: float | None = None, unanswered: bool = False) -> None:
        super().__init__(cause)
        self.wait = wait
        self.unanswered = unanswered
        """The model surely did not run, so the attempt costs no budget."""


def from_url(url: str, options: HttpOptions, records: str, names: Names) -> Source:
    client = Client(url, options, records, names)
    return Source(client, client.facts, endpoint=client, takes_text=True)


class Client:
    def __init__(self, url: str, options: HttpOptions, records: str, outputs: Names) -> None:
        if placeholders(options.request) not in ({BATCH}, {SINGLE}):
            raise InputError(f'http.request: it must hold either "{BATCH}" or "{SINGLE}", where the inputs go.')
        names = sorted({name for text in (url, *options.headers.values()) for name in VARIABLE.findall(text)})
        if unset := [name for name in names if not os.environ.get(name)]:
            raise InputError(f"the environment variable {unset[0]} is not set, and the endpoint's settings need it.")
        self._secrets = [os.environ[name].strip() for name in names] + list(options.headers.values())
        self._options, self._single = options, SINGLE in placeholders(options.request)
        self._outputs = outputs
        self.address, self.budget = scanner.public_url(url), options.budget
        self.facts = {"endpoint": self.address} | ({"environment variables sent": ", ".join(names)} if names else {})
        try:
            self._url = httpx.URL(_expanded(url))
            self._headers = httpx.Headers({"Content-Type": "application/json", "Accept-Encoding": "gzip, deflate"})
            self._headers.update({name: _expanded(value) for name, value in options.headers.items()})
        except httpx.InvalidURL, UnicodeError:
            raise InputError(f"the address {self.address}, or one of its headers, is not valid.") from None
        self._identity = scanner.digest(str(self._url), options.response, records, outputs.classes, outputs.columns)
        self._header_digest = scanner.digest(self._headers.multi_items())
        self._askings: Counter[str] = Counter()
        self._asked, self._next_request = 0, 0.0
        self._journal: Journal | None = None

    def queries_left(self) -> float:
        # From what was asked, and not from what it cost, so that a resumed run makes the same choices.
        return (1 - KEPT_FOR_RETRIES) * self._options.budget - self._asked

    def finish(self) -> None:
        self._close(keep=False)

    def __call__(self, inputs: Array) -> Array:
        if self._journal is None:  # Only now, so that a dry run leaves no trace.
            self._journal = Journal(self._identity)
            self._http = httpx.Client(headers=self._headers, timeout=self._options.timeout, follow_redirects=False)
        size, answers = 1 if self._single else self._options.batch_size, []
        try:
            self._afford(self._asked + len(inputs))
            with progress("Asking", len(inputs), "queries") as bar:
                for start in range(0, len(inputs), size):
                    answers.append(self._answer(inputs[start : start + size], self._journal))
                    bar.update(len(answers[-1]))
            if len({answer.shape[1:] for answer in answers}) > 1:
                raise InputError("its outputs differ in shape from one reply to the next.")
        except BaseException as error:
            self._close(keep=True)
            if isinstance(error, InputError):
                raise InputError(f"{self.address}: {error}") from None
            raise
        self._asked += len(inputs)
        self.facts["queries"] = f"{self._journal.spent:,}"
        return np.concatenate(answers)

    def _close(self, *, keep: bool) -> None:
        if self._journal:
            self._journal.close(keep=keep)
            self._http.close()
        self._journal = None

    def _afford(self, total: int) -> None:
        if total > self._options.budget:
            raise InputError(f"the scan needs more than its {self.budget:,} queries. Raise http.budget. {RESUME}")

    def _answer(self, batch: Array, journal: Journal) -> Array:
        body = json.dumps(fill(self._options.request, batch.tolist()), separators=(",", ":"), default=str).encode()
        request = hashlib.sha256(body).hexdigest()
        asking, is_first = self._askings[request], not self._askings
        self._askings[request] += 1
        kept = journal.get(request, asking)
        if kept is not None and is_first:
            again = journal.get(request, 1)
            if again is not None and _alike(kept, again):
                same_model = _alike(kept, self._send(body, len(batch), journal))
            else:  # A model that samples cannot be recognised by its answer, and a header may choose another.
                same_model = journal.get(self._header_digest, 0) is not None
            if same_model:
                log.info("Resuming with the answers that an earlier run got.")
                self.facts["resumed"] = "with answers from an interrupted run, at most three days earlier"
            else:
                log.warning(
                    "The endpoint's model may have changed since the interrupted run, so the scan starts afresh."
                )
                journal.forget_answers()
                kept = None
        if kept is None:
            if is_first:
                journal.put(self._header_digest, 0, np.empty(0))
            journal.put(request, asking, kept := self._send(body, len(batch), journal))
        return kept

    def _send(self, body: bytes, count: int, journal: Journal) -> Array:
        failures = 0
        while True:
            self._afford(journal.spent + count)
            time.sleep(max(0, self._next_request - time.monotonic()))
            self._next_request = time.monotonic() + 1 / self._options.rate
            journal.charge(count)
            try:
                reply = self._post(body)
                return outputs_in(reply, self._options.response, None if self._single else count, self._outputs)
            except RetryError as error:
                journal.charge(-count * error.unanswered)
                wait = min(30, 0.5 * 2**failures) if error.wait is None else error.wait
                failures += 1
                if wait > LONGEST_WAIT:
                    raise InputError(f"{error}, and asks to wait {scanner.wording.duration(wait)}. {RESUME}") from None
                if failures > self._options.retries:
                    raise InputError(f"{error} (attempts: {failures}). {RESUME}") from None
                log.info("%s: %s. Trying again in %.1f s.", self.address, error, wait)
                self._next_request = max(self._next_request, time.monotonic() + wait)

    def _post(self, body: bytes) -> Any:
        content, deadline = bytearray(), time.monotonic() + self._options.timeout
        try:
            with self._http.stream("POST", self._url, content=body) as reply:
                # httpx expands each piece whole. Only one round of deflate keeps that within bounds, at 1,032 to 1.
                if (packing := reply.headers.get("Content-Encoding", "").lower()).count(",") or packing in UNBOUNDED:
                    raise InputError(f"its reply is compressed as {packing!r:.40}. Have it use gzip once, or nothing.")
                for chunk in reply.iter_bytes():
                    content += chunk
                    if len(content) > LARGEST_REPLY:
                        raise InputError(f"its reply is over {LARGEST_REPLY >> 20} MB. Lower http.batch_size.")
                    if time.monotonic() > deadline:  # httpx times each read, and not the whole reply.
                        raise httpx.ReadTimeout("")
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise RetryError(f"it cannot be reached ({self._masked(str(error))})", unanswered=True) from None
        except httpx.TimeoutException:
            raise RetryError(f"it gave no reply within {self._options.timeout:g} s") from None
        except httpx.LocalProtocolError:  # Its message would quote the header.
            raise InputError("a header holds a character that HTTP does not allow.") from None
        except httpx.RequestError as error:
            raise RetryError(f"the connection failed ({type(error).__name__})") from None
        status = f"it answered {reply.status_code} {httpx.codes.get_reason_phrase(reply.status_code)}"
        if reply.status_code in (408, 429) or reply.is_server_error:
            wait = _seconds(reply.headers.get("Retry-After", ""))
            raise RetryError(status, wait=wait, unanswered=reply.status_code in (429, 503))
        with suppress(ValueError, RecursionError):
            if reply.is_success:
                return json.loads(content)
        advice = {
            401: "Check http.headers.",
            403: "Check http.headers.",
            404: "Check the URL.",
            413: "Lower http.batch_size.",
        }.get(reply.status_code, "Check http.request, and the shape of the inputs.")
        advice = "Redirects are not followed, as they could send records anywhere." if reply.is_redirect else advice
        said = self._masked(content[:2000].decode(errors="replace"))[:200]
        raise InputError(f"its reply is not JSON: {said!r}." if reply.is_success else f"{status}: {said!r}. {advice}")

    def _masked(self, text: str) -> str:
        for secret in filter(None, [*self._secrets, self._url.query.decode(), self._url.password]):
            text = text.replace(secret, "<hidden>")
        return text


def _expanded(text: str) -> str:
    return VARIABLE.sub(lambda variable: os.environ[variable[1]].strip(), text)


def _alike(first: Array, second: Array) -> bool:
    return first.shape == second.shape and np.allclose(first, second, rtol=1e-4)


def _seconds(retry_after: str) -> float | None:
    """The header holds seconds or a date (RFC 9110, 10.2.3)."""
    if re.fullmatch(r"\d+(\.\d+)?", retry_after):
        return float(retry_after)
    with suppress(ValueError, TypeError):
        return max(0, (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds())
    return None
