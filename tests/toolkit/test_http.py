"""The HTTP source, against a real server that fails in the ways that real ones do."""

import gzip
import time
from email.utils import formatdate

import numpy as np
import pytest

import scanner
from scanner import InputError
from scanner.toolkit.sources import HttpOptions, http
from scanner.toolkit.sources.maps import Names
from sensors import serving

INPUTS = np.arange(20.0).reshape(10, 2)


def doubling(body, number):
    return {"model": "v1", "outputs": (2 * np.array(body["inputs"])).tolist()}


def client(server, names=None, **options):
    return http.Client(
        server.url, HttpOptions.parse({"rate": 1000, "batch_size": 4} | options), "the records", names or Names()
    )


def sent(server):
    return [len(request["body"]["inputs"]) for request in server.seen]


def test_inputs_go_in_batches_no_faster_than_the_rate():
    with serving(doubling) as server:
        started = time.monotonic()
        assert np.array_equal(client(server, rate=10)(INPUTS), 2 * INPUTS)
    assert sent(server) == [4, 4, 2]
    assert server.seen[-1]["at"] - started >= 0.2


@pytest.mark.parametrize(
    ("request_", "response", "respond"),
    [
        ("$inputs", None, lambda body, _: body),
        ({"job": {"x": "$inputs", "n": 1}}, "data.*.y", lambda b, _: {"data": [{"y": x} for x in b["job"]["x"]]}),
        ({"rows": ["$input"]}, "result.0", lambda body, _: {"result": body["rows"], "warnings": []}),
    ],
)
def test_requests_and_replies_can_take_other_forms(request_, response, respond):
    with serving(respond) as server:
        assert np.array_equal(client(server, request=request_, response=response)(INPUTS), INPUTS)


@pytest.mark.parametrize("header", [lambda: "1", lambda: formatdate(time.time() + 2, usegmt=True)])
def test_retry_after_is_obeyed_and_the_refusal_costs_no_budget(header):
    with serving(lambda b, n: (429, {"Retry-After": header()}, {}) if n == 2 else doubling(b, n)) as server:
        assert np.array_equal(client(server, budget=10)(INPUTS), 2 * INPUTS)
    assert server.seen[2]["at"] - server.seen[1]["at"] >= 0.9


@pytest.mark.parametrize("fault", [lambda: (500, {}, {}), lambda: None, lambda: time.sleep(1.5)])
def test_an_error_a_lost_connection_and_a_time_out_are_retried_and_charged(fault):
    with serving(lambda body, number: fault() if number == 1 else doubling(body, number)) as server:
        asking = client(server, timeout=1)
        assert np.array_equal(asking(INPUTS), 2 * INPUTS)
    assert asking.facts["queries"] == "14"


def test_the_budget_is_never_exceeded_even_by_retries():
    with serving(lambda *_: (500, {"Retry-After": "0"}, {})) as server, pytest.raises(InputError, match="budget"):
        client(server, budget=10)(INPUTS)
    assert sum(sent(server)) <= 10


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ((401, {}, {"error": "bad key"}), "401 Unauthorized.*http.headers"),
        ((307, {"Location": "/elsewhere"}, {}), "Redirects are not followed"),
        ((429, {"Retry-After": "86400"}, {}), "asks to wait 24 hours"),
        (b"<html>", "not JSON"),
        ({"outputs": [[1, 2]]}, "sent 4 inputs"),
        ({"outputs": [[1, None]] * 4}, "null"),
        ({"outputs": [[1], [1, 2], [], []]}, "not an array of numbers"),
        ({"a": [], "b": []}, "http.response"),
        (b" " * 5000, "reply is over"),
        ((200, {"Content-Encoding": "gzip"}, gzip.compress(b" " * 5000)), "reply is over"),
        ((200, {"Content-Encoding": "gzip, gzip"}, gzip.compress(gzip.compress(b"[]"))), "gzip once"),
    ],
)
def test_a_bad_reply_is_named_and_not_asked_for_again(reply, words, monkeypatch):
    monkeypatch.setattr(http, "LARGEST_REPLY", 4000)
    with serving(lambda *_: reply) as server, pytest.raises(InputError, match=words):
        client(server)(INPUTS)
    assert len(server.seen) == 1


def test_a_server_that_has_gone_is_named():
    with serving(doubling) as server:
        pass
    with pytest.raises(InputError, match="cannot be reached"):
        client(server, retries=0)(INPUTS)


def test_headers_come_from_the_environment_and_stay_out_of_messages(monkeypatch):
    headers = {"Authorization": "Bearer ${VENDOR_TOKEN}"}
    with serving(lambda *_: (403, {}, {"error": "s3cret has expired"})) as server:
        with pytest.raises(InputError, match="VENDOR_TOKEN is not set"):
            client(server, headers=headers)
        monkeypatch.setenv("VENDOR_TOKEN", "s3cret")
        with pytest.raises(InputError, match="<hidden> has expired"):
            client(server, headers=headers)(INPUTS)
    assert server.seen[0]["headers"]["Authorization"] == "Bearer s3cret"


def test_an_interrupted_run_resumes_and_a_finished_one_is_not_reused():
    with serving(lambda body, number: (500, {}, {}) if number == 3 else doubling(body, number)) as server:
        with pytest.raises(InputError, match="resume"):
            client(server, retries=0)(INPUTS)
        (journal,) = scanner.cache_folder("answers").glob("*.sqlite")
        assert journal.stat().st_mode & 0o077 == 0
        second = client(server)
        assert np.array_equal(second(INPUTS), 2 * INPUTS)
        assert sent(server) == [4, 4, 2, 2]
        second.finish()
        client(server)(INPUTS)
    assert sent(server)[4:] == [4, 4, 2]


def test_answers_from_a_model_that_has_since_changed_are_not_resumed():
    def respond(body, number):
        return (500, {}, {}) if number == 4 else doubling(body, number) if number < 4 else body["inputs"]

    def run(asking):
        return [asking(inputs) for inputs in (INPUTS[:1], INPUTS[:1], INPUTS)][-1]

    with serving(respond) as server:
        with pytest.raises(InputError):
            run(client(server, retries=0))
        assert np.array_equal(run(client(server)), INPUTS)


def test_a_sampling_models_answers_are_not_resumed_under_other_headers():
    with serving(lambda body, number: (401, {}, {}) if number == 2 else np.full((4, 2), number).tolist()) as server:
        with pytest.raises(InputError):
            client(server, headers={"X-Model": "a"})(INPUTS[:8])
        assert client(server, headers={"X-Model": "b"})(INPUTS[:8]).min() == 3


@pytest.mark.parametrize("url", ["http://me:a/b@host/x?key=1", "http://me:12#b@host/x", "http://token@host/x#k"])
def test_an_address_is_shown_without_its_credentials(url):
    assert scanner.public_url(url) == "http://host/x"
