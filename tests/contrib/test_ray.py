"""On a real Ray with two workers, which these tests start on this machine."""

import ipaddress
import os
import pickle
import secrets
import socket
import sys
from pathlib import Path

import psutil
import pytest
import ray
from sklearn.ensemble import RandomForestClassifier

import chores
import scanner
from models import digit_groups
from pages import commands, examples
from scanner_contrib.ray import RayOptions, cluster, executor
from scanner_contrib.ray.actor import Actor, versions


@pytest.fixture(scope="module", autouse=True)
def session():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())  # Ray would otherwise write one in the home folder.
        yield
        ray.shutdown()


def execute(work):
    return executor.execute(work, RayOptions(workers=2))


def test_a_killed_workers_task_resumes_from_its_progress(capsys):
    chores.check_that_a_killed_workers_task_resumes(execute)
    assert capsys.readouterr().out == ""


def test_the_ray_that_it_starts_listens_on_loopback_alone_and_has_no_dashboard():
    assert os.getpid() not in dict(execute(chores.work(chores.where, 2)[0])).values()
    family = [process for process in psutil.Process().children(recursive=True) if chores.is_running(process.pid)]
    hosts = {own.laddr.ip for process in family for own in process.net_connections() if own.status == "LISTEN"}
    assert hosts
    assert all(ipaddress.ip_address(host).is_loopback for host in hosts)
    assert not any(part.endswith("dashboard.py") for process in family for part in process.cmdline())


def test_the_docs_recipes_give_one_report_on_ray_on_local_workers_and_with_no_workers(monkeypatch):
    members, non_members = digit_groups(150, 150)
    forest = RandomForestClassifier(5, random_state=0).fit(*members)
    probes = ["membership.metric", {"kind": "membership.lira", "references": 6}]
    fits, fit, results = [], RandomForestClassifier.fit, []
    monkeypatch.setattr(RandomForestClassifier, "fit", lambda *arguments: fits.append(1) or fit(*arguments))
    for number, text in enumerate(['executor = { kind = "local", workers = 1 }', *examples("fleets.md", "toml")]):
        monkeypatch.setenv("SCANNER_CACHE", f"cache-{number}")
        Path("recipe.toml").write_text(text)
        report = scanner.scan("recipe.toml", target=forest, members=members, non_members=non_members, probes=probes)
        results.append(report.results[0].model_dump(exclude={"findings": {"__all__": {"seconds"}}}))
        assert len(fits) >= 6 if number == 0 else len(fits) <= 1
        fits.clear()
    assert results[0]["verdict"] == "leak"
    assert results[0] == results[1] == results[2]


def test_the_docs_command_uses_a_session_that_the_caller_began(cli, monkeypatch):
    session = cluster.connect(None, 2)
    monkeypatch.setattr(cluster, "_sessions", {})
    data = '[data]\nmembers = "toy:150"\nnon_members = "toy:160"\n'
    Path("study.toml").write_text(f'[target]\nkind = "toy"\n[[probes]]\nkind = "membership.metric"\n{data}')
    ((words, _),) = commands(examples("fleets.md", "sh")[0])
    assert cli(*words[1:]).stdout.lstrip().startswith("LEAK")
    assert cluster.connect("auto", None) == session


def test_an_address_where_nothing_listens_is_refused(monkeypatch):
    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(scanner.InputError, match="cannot be joined"):
            cluster.connect(f"127.0.0.1:{deaf.getsockname()[1]}", None)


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
    monkeypatch.delitem(sys.modules, "scanner_contrib.ray.executor")
    with pytest.raises(scanner.InputError, match=r"pip install '\.\[ray\]'"):
        scanner.plugins().get(scanner.ExecutorSpec, "ray").load()


def test_a_recipe_alone_cannot_name_a_host():
    cluster.connect(None, 2)
    with pytest.raises(scanner.InputError, match="--trust-code"):
        executor.execute(chores.work(chores.where, 2)[0], RayOptions(address=ray.get_runtime_context().gcs_address))
