"""Real `scanner` processes that are interrupted, killed, or short of disk, memory or network."""

import csv
import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from signal import SIGKILL, SIGSTOP, SIGTERM

import numpy as np
import pandas as pd
import psutil
import pytest

import chores
import scanner
from scanner.training.cache import Shelf

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits, capabilities and /dev/full")

# What a fault is written with. `at` runs an action at an audit event, so no test depends on timing.
FAULTS = """
import ctypes, os, re, resource, runpy, signal, sys

def at(event, pattern, action, nth=1):
    seen = []
    def hook(name, arguments):
        if name == event and re.search(pattern, str(arguments[name == "os.rename"])):
            seen.append(name)
            if len(seen) == nth:
                action()
    sys.addaudithook(hook)

def ctrl_c():
    os.killpg(0, signal.SIGINT)

def send(number):
    return lambda: signal.raise_signal(number)

def fill(descriptor):
    os.dup2(os.open("/dev/full", os.O_WRONLY), descriptor)

def limit_files(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

def limit_memory():
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + 2**30, used + 2**30))

def obey_permissions():  # Even as root.
    assert ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()) == 0

def command(fault):
    os.setsid()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    exec(fault)
    runpy.run_module("scanner", run_name="__main__")
    sys.exit()
"""
# Imports are most of a small scan's time, so each command is forked from a process that has done them.
SERVER = """
import gc, json
import matplotlib.backends.backend_svg, pandas, scipy.stats, sklearn.ensemble, sklearn.neural_network
import scanner.api, scanner.cli, scanner_plugins.reporters.page
scanner.plugins()
gc.freeze()
for request in map(json.loads, sys.stdin):
    if isinstance(pid := request, int):
        os.kill(pid, signal.SIGCONT)
    elif not (pid := os.fork()):
        folder, logs, fault, sys.argv[1:] = request
        os.chdir(folder)
        for descriptor in (1, 2):
            os.dup2(os.open(f"{logs}.{descriptor}", os.O_WRONLY | os.O_CREAT), descriptor)
        command(fault)
    status = os.waitpid(pid, os.WUNTRACED)[1]
    print(json.dumps([pid, None if os.WIFSTOPPED(status) else os.waitstatus_to_exitcode(status)]), flush=True)
"""
RECIPE = """
target = { kind = "toy", epochs = 20 }
data = { members = { path = "toy:300", rows = "0:100" }, non_members = { path = "toy:300", rows = "100:300" } }
gate = { max_auc = 1.0, max_tpr_at_1pct_fpr = 1.0, min_utility = 0.0 }
probes = [{ kind = "membership.rmia", references = 8 }]
"""
SCAN = ("scan", "audit.toml", "--out", "run")
RUN = ["evidence.npz", "records.csv", "report.html", "report.json", "results.csv"]
HOSTILE = "=1+1<script>document.title=1<\\script>\x1b]0;title\x07\x1b[2J\x9b2J"


@dataclass
class Process:
    pid: int
    code: int | None
    """None while it is stopped."""
    logs: Path

    @property
    def stderr(self):
        return self.logs.with_suffix(".2").read_text()

    def ended(self, code, *phrases):
        assert self.code == code, self.stderr
        assert "Traceback" not in self.stderr
        assert all(phrase in self.stderr for phrase in phrases), self.stderr

    def survivors(self):
        found = []
        for pid in psutil.pids():
            with suppress(ProcessLookupError):
                found += [pid] * (os.getsid(pid) == self.pid and chores.is_running(pid))
        return found


def environment():
    """With a user's buffered streams, and with the cache in the command's own folder."""
    return os.environ | {"PYTHONUNBUFFERED": "", "SCANNER_CACHE": "cache", "OMP_NUM_THREADS": "1"}


@pytest.fixture(scope="module")
def server():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    one_core = {"LOKY_MAX_CPU_COUNT": "1", "OPENBLAS_NUM_THREADS": "1"}
    with subprocess.Popen([sys.executable, "-c", FAULTS + SERVER], env=environment() | one_core, **pipes) as process:

        def ask(request):
            print(json.dumps(request), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield ask


@pytest.fixture(scope="module")
def run(server, tmp_path_factory):
    def start(*arguments, fault="", folder=None):
        logs = tmp_path_factory.mktemp("logs") / "log"
        return Process(*server([str(folder or Path.cwd()), str(logs), fault, arguments]), logs)

    return start


@pytest.fixture(scope="module")
def unbroken(run, tmp_path_factory):
    """The folder in which a scan met no fault. Its gate passes, so that a crash's exit code of 1 would show."""
    folder = tmp_path_factory.mktemp("unbroken")
    (folder / "audit.toml").write_text(RECIPE)
    run(*SCAN, folder=folder).ended(0)
    return folder


@pytest.fixture(autouse=True)
def audit(isolated):
    Path("audit.toml").write_text(RECIPE)


def run_cold(*arguments, fault):
    """With nothing imported beforehand."""
    code = f"{FAULTS}\ncommand({fault!r})"
    return subprocess.run([sys.executable, "-c", code, *arguments], env=environment(), capture_output=True, text=True)


def names(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def findings(folder):
    (result,) = json.loads(Path(folder, "report.json").read_text())["results"]
    return [finding | {"seconds": 0} for finding in result["findings"]]


def test_ctrl_c_during_the_first_imports_shows_no_traceback():
    ended = run_cold(*SCAN, fault="at('import', '^click$', ctrl_c)")
    assert (ended.returncode, ended.stderr) == (130, "Error: interrupted.\n")


def test_a_library_that_ends_the_process_is_not_taken_for_a_leak():
    """OpenBLAS calls exit(1) when it gets no memory."""
    assert run_cold(*SCAN, fault="at('import', '^click$', lambda: ctypes.CDLL(None).exit(1))").returncode == 4


@pytest.mark.parametrize(
    ("action", "code", "workers"),
    [("ctrl_c", 130, 2), (f"send({SIGTERM})", -SIGTERM, 1), (f"send({SIGKILL})", -SIGKILL, 2)],
)
def test_a_scan_stopped_among_its_siblings_leaves_no_worker_and_resumes(run, unbroken, action, code, workers):
    executor = ("--set", "executor.kind=local", "--set", f"executor.workers={workers}")
    stopped = run(*SCAN, *executor, fault=f"at('os.rename', 'signals/', {action}, nth=4)")
    assert chores.eventually(lambda: not stopped.survivors())
    stopped.ended(code, "Run the same command again" * (code == 130))
    assert "Warning" not in stopped.stderr
    run(*SCAN).ended(0, "Reusing")
    assert findings("run") == findings(unbroken / "run")


@pytest.mark.parametrize(("action", "code"), [("ctrl_c", 130), (f"send({SIGKILL})", -SIGKILL)])
def test_a_half_written_run_does_not_block_the_same_command(run, unbroken, action, code):
    run(*SCAN, fault=f"at('os.rename', 'evidence.npz', lambda: at('open', 'jinja$', {action}))").ended(code)
    run(*SCAN).ended(0, "Reusing")
    assert (names("run"), findings("run")) == (RUN, findings(unbroken / "run"))


def test_an_interrupted_overwrite_keeps_the_old_run(run, unbroken):
    shutil.copytree(unbroken / "run", "run")
    run(*SCAN, "--overwrite", "--set", "seed=1", fault="at('open', 'jinja$', ctrl_c)").ended(130)
    assert contents("run") == contents(unbroken / "run")


def test_two_scans_that_finish_at_once_keep_both_runs(run, server, unbroken):
    first = run(*SCAN, fault=f"at('open', 'jinja$', send({SIGSTOP}))")
    assert first.code is None
    try:
        second = run(*SCAN, "--set", "seed=1")
    finally:
        first.code = server(first.pid)[1]
    second.ended(0)
    first.ended(0, "this run is in run-2")
    assert findings("run") != findings("run-2") == findings(unbroken / "run")
    assert names("run") == names("run-2") == RUN


def test_a_killed_defend_leaves_no_defended_file_and_runs_again(run):
    defend = ("defend", "audit.toml", "--out", "out", "--set", 'probes=[{kind = "membership.loss"}]')
    run(*defend, fault=f"at('open', 'jinja$', send({SIGKILL}))").ended(-SIGKILL)
    assert not Path("out/defended.npz").exists()
    run(*defend).ended(0, "Reusing")
    assert names("out") == sorted([*RUN, "defended.npz", "recipe.toml"])


def test_a_killed_holdback_leaves_nothing_to_publish_and_runs_again(run):
    pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=list("abc")).to_csv("all.csv", index=False)
    holdback = ("holdback", "all.csv", "--out", "out")
    run(*holdback, fault=f"at('open', 'manifest.json', send({SIGKILL}))").ended(-SIGKILL)
    assert not Path("out/publish.csv").exists()
    run(*holdback).ended(0)
    assert names("out") == ["manifest.json", "publish.csv", "recipe.toml", "withheld.csv"]


@pytest.mark.parametrize("command", ["scan", "defend"])
def test_a_cache_that_fills_up_during_a_probe_is_named_and_no_plugin_is_blamed(run, command):
    stopped = run(command, *SCAN[1:], fault="at('open', 'signals/', lambda: limit_files(1000))")
    stopped.ended(4, "Error: cache/", "cannot be written", "SCANNER_CACHE")
    assert not list(Path().glob("run/*"))
    assert not list(Path("cache").glob("*/.*"))


def test_a_full_disk_costs_a_stored_run_none_of_its_files(run, unbroken):
    shutil.copytree(unbroken / "run", "run")
    run("report", "run", fault="limit_files(50_000)").ended(4, "run/report.html cannot be written")
    assert contents("run") == contents(unbroken / "run")


def test_train_leaves_no_part_of_a_file_on_a_full_disk(run):
    train = ("train", "audit.toml", "--out", "out/toy.npz")
    run(*train, fault="at('os.mkdir', '^out', lambda: limit_files(500))").ended(4, "out/toy.npz cannot be written")
    assert names("out") == []
    run(*train).ended(0, "Reusing")


def test_a_full_stdout_is_a_crash_that_says_where_the_run_is(run):
    run(*SCAN, fault="fill(1)").ended(4, "stdout cannot be written", "in run")
    assert names("run") == RUN


@pytest.mark.parametrize(("arguments", "code"), [(SCAN, 0), (("report", "nowhere"), 2)])
def test_a_full_stderr_does_not_change_the_exit_code(run, arguments, code):
    run(*arguments, fault="fill(2)").ended(code)


def test_a_read_only_cache_is_refused_with_the_way_out(run):
    Path("cache/models").mkdir(0o500, parents=True)
    run(*SCAN, fault="obey_permissions()").ended(2, "cache/models is read-only", "SCANNER_CACHE")


def test_an_estimator_that_runs_out_of_memory_is_a_crash_and_not_bad_input(run):
    huge = "{mlpclassifier__hidden_layer_sizes = [1, 1_000_000_000]}"
    target = f'target={{kind = "classifier", architecture = "network", parameters = {huge}}}'
    run(*SCAN, "--set", target, fault="limit_memory()").ended(4, "the memory ran out")


def test_entries_that_hold_each_others_bytes_are_trained_again(run, unbroken):
    shutil.copytree(unbroken / "cache", "cache")
    for kind in ("models", "signals"):
        entries = sorted(Path("cache", kind).glob("*.npz"))
        stored = [entry.read_bytes() for entry in entries]
        for entry, content in zip(entries, [*stored[1:], stored[0]], strict=True):
            entry.write_bytes(content)
    run(*SCAN).ended(0)
    assert findings("run") == findings(unbroken / "run")


def test_an_entry_that_is_cut_short_or_has_a_flipped_bit_is_never_read_as_other_arrays():
    shelf, arrays = Shelf("models"), {"weights": np.arange(600.0), "bias": np.ones(3)}
    shelf.put("key", arrays)
    entry = scanner.cache_folder("models") / "key.npz"
    whole = entry.read_bytes()
    headers = [*range(200), *range(len(whole) - 200, len(whole))]
    flipped = [whole[:at] + bytes([whole[at] ^ bit]) + whole[at + 1 :] for at in headers for bit in (1, 8, 64)]
    for content in (b"", whole[:-1], whole[: len(whole) // 2], *flipped):
        entry.write_bytes(content)
        if (found := shelf.get("key")) is not None:
            np.testing.assert_equal(found, arrays)


@pytest.mark.parametrize("stalls", [False, True])
def test_a_hub_that_refuses_or_stalls_is_asked_once(run, stalls):
    fetch = """
os.environ |= {"HF_HOME": "hub", "HF_HUB_CACHE": "hub", "HF_ENDPOINT": "http://127.0.0.1:%d", "no_proxy": "*"}
os.environ |= {"HF_HUB_ETAG_TIMEOUT": "1", "HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_TELEMETRY": "1"}
at("socket.connect", "", lambda: os._exit(99), nth=2)
from huggingface_hub import snapshot_download
from scanner.toolkit.hub import offline_unless_answered
with offline_unless_answered("some/model"):
    snapshot_download("some/model")
"""
    with socket.socket() as hub:
        hub.bind(("127.0.0.1", 0))
        if stalls:
            hub.listen()
        assert "LocalEntryNotFoundError" in run(fault=fetch % hub.getsockname()[1]).stderr


def test_names_from_files_reach_the_terminal_and_the_reports_as_text(run):
    draw = np.random.default_rng(0)
    files = {"--members": f"{HOSTILE}.csv", "--non-members": os.fsdecode(b"caf\xe9.csv")}
    for number, file in enumerate(files.values()):
        columns = {"x": draw.normal(size=200), f"unit{HOSTILE}": [f"{HOSTILE}{number}{n // 2}" for n in range(200)]}
        columns |= {name: draw.choice([HOSTILE, f"@{HOSTILE}"], 200) for name in (HOSTILE, f"label{HOSTILE}")}
        pd.DataFrame(columns).to_csv(file, index=False)
    settings = ("target.kind=classifier", "target.architecture=linear", f"data.unit=unit{HOSTILE}")
    scan = ["scan", "--probe=membership.loss", *map("=".join, files.items()), *(f"--set={one}" for one in settings)]
    refused = run(*scan, "--label", "absent")
    refused.ended(2, "\\u001b]0;title")
    done = run(*scan, "--label", f"label{HOSTILE}", "--json", "--out", "run")
    assert done.code != 4, done.stderr
    printed = done.logs.with_suffix(".1").read_text()
    assert json.loads(printed)["recipe"]["data"]["label"] == f"label{HOSTILE}"
    assert not set("\x1b\x07\x9b") & set(refused.stderr + done.stderr + printed)
    page = Path("run/report.html").read_text()
    assert ("<script" in page, "&lt;script&gt;" in page) == (False, True)
    for sheet in ("results.csv", "records.csv"):
        with Path("run", sheet).open() as file:
            assert not [cell for row in csv.reader(file) for cell in row if cell.startswith(("=", "@"))]
