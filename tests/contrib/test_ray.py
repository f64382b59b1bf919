"""On a real Ray with two workers, which these tests start on this machine."""

import ipaddress
import os
import pickle
import secrets
import sys

import psutil
import pytest
import ray

import chores
import scanner
from scanner_contrib.ray import RayOptions, executor
from scanner_contrib.ray.actor import Actor, versions


@pytest.fixture(scope="module", autouse=True)
def session():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())  # Ray would otherwise write one in the home folder.
        yield
        ray.shutdown()


def execute(work):
    return executor.execute(work, RayOptions(workers=2))


def test_a_killed_workers_task_resumes_from_its_progress():
    chores.check_that_a_killed_workers_task_resumes(execute)


def test_the_ray_that_it_starts_listens_on_loopback_alone_and_has_no_dashboard():
    assert os.getpid() not in dict(execute(chores.work(chores.where, 2)[0])).values()
    family = [process for process in psutil.Process().children(recursive=True) if chores.is_running(process.pid)]
    hosts = {own.laddr.ip for process in family for own in process.net_connections() if own.status == "LISTEN"}
    assert hosts
    assert all(ipaddress.ip_address(host).is_loopback for host in hosts)
    assert not any(part.endswith("dashboard.py") for process in family for part in process.cmdline())


def test_an_input_error_arrives_as_itself():
    with pytest.raises(scanner.InputError) as raised:
        list(execute(chores.work(chores.refuses, 1)[0]))
    assert raised.value.problems == ("labels: there are none.", "size: too small.")


def test_work_for_a_gpu_is_refused_where_there_is_none(monkeypatch):
    monkeypatch.setattr(executor, "connect", lambda *arguments: "session")
    monkeypatch.setattr(ray, "cluster_resources", lambda: {"CPU": 2})
    with pytest.raises(scanner.InputError, match="needs a GPU"):
        executor.execute(chores.work(chores.where, 2, gpu=True)[0], RayOptions())


def test_a_worker_with_other_versions_is_refused(monkeypatch):
    monkeypatch.setattr("scanner.toolkit.progress._hidden", False)
    (answer,) = Actor(versions() | {"torch": "1.0"}).ask(b"")
    assert "and the scan has 1.0" in str(pickle.loads(answer)[1])


def test_without_ray_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(scanner.InputError, match=r"pip install '\.\[ray\]'"):
        RayOptions.parse({})
