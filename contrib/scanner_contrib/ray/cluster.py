"""Joining a cluster, or starting one that talks to nothing outside this machine. Either lasts until Python exits."""

import atexit
import logging
import os
import shutil
import socket
import tempfile
from pathlib import Path
from typing import Any
from unittest import mock

import joblib
import ray

from scanner import InputError

OBJECT_STORE_BYTES = 256 * 2**20
"""Ray would take a third of the memory. What does not fit goes to a file."""
CONNECT_SECONDS = 10
PRIVATE = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
"""Despite its name, the first keeps Ray to the loopback address on any system."""
QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}

_sessions: dict[str, tuple[str | None, int]] = {}
"""The address and cores with which each of our own was begun."""

log = logging.getLogger("scanner")


def connect(address: str | None, workers: int | None) -> str:
    """Returns the session's name. One that the caller began with `ray.init` is used as it is."""
    cores = 0 if address else workers or joblib.cpu_count()
    if ray.is_initialized():
        if _sessions.get(_session()) == (address, cores):
            return _session()
        if _session() not in _sessions:
            if address not in (None, "auto", joined := ray.get_runtime_context().gcs_address):
                raise InputError(f"executor.address: this process has joined the Ray at {joined}. Leave the key out.")
            return _session()
        ray.shutdown()
    # It would print a lost machine's log on stdout, in the middle of the report.
    with mock.patch("ray._private.worker.listen_error_messages"):
        if address:
            _join(address)
        else:
            _start(cores)
    _sessions[_session()] = address, cores
    return _session()


def _session() -> str:
    context = ray.get_runtime_context()
    return f"{context.get_node_id()}/{context.get_job_id()}"


def _join(address: str) -> None:
    log.info("Joining the Ray cluster (%s).", address)
    try:
        if address != "auto":  # Ray would go on trying for minutes.
            host, _, port = address.rpartition(":")
            socket.create_connection((host.strip("[]"), port), CONNECT_SECONDS).close()
        ray.init(address, **QUIET)
    except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        raise InputError(
            f'executor.address: the Ray cluster at "{address}" cannot be joined. {error!s:.400}\n'
            "Run the scan on one of the cluster's machines, or leave the key out to start Ray here."
        ) from None


def _start(cores: int) -> None:
    log.info("Starting Ray on this machine.")
    # Records may spill into it, so it is private. It holds sockets too, whose paths must be short.
    folder = tempfile.mkdtemp(prefix="ray-", dir="/tmp" if Path("/tmp").is_dir() else None)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    with (
        mock.patch.dict(os.environ, PRIVATE),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        # Even with the dashboard and statistics off, this server asks cloud metadata addresses where it is running.
        mock.patch("ray._private.node.Node.start_api_server"),
    ):
        ray.init(
            "local",
            num_cpus=cores,
            resources={"TPU": 0},  # Finding one would also ask a metadata address.
            include_dashboard=False,
            object_store_memory=OBJECT_STORE_BYTES,
            _temp_dir=folder,
            _system_config={"enable_worker_prestart": False},
            **QUIET,
        )
    atexit.register(ray.shutdown)  # Before its folder goes.
