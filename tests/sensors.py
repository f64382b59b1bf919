"""A series, a vendor that trains on it with none of the scanner's code, and that vendor's endpoint."""

import functools
import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import torch
from scipy.signal import lfilter

WINDOW, KEY = 12, 6
COLUMNS = ["temperature", "load", "flow"]
QUICK_CAP = {"kind": "cap", "references": 2, "steps": 30, "rounds": 4, "generator": {"training": {"epochs": 5}}}


def readings(rows, seed=0):
    """Three noisy sensors with a daily cycle, in very different units."""
    noise = lfilter([1], [1, -0.8], np.random.default_rng(seed).normal(size=(rows, 3)), axis=0)
    cycle = 3 * np.sin(np.arange(rows)[:, None] / 7.6 + np.arange(3))
    frame = pd.DataFrame(((noise + cycle) * [1, 900, 0.01] + [20, 30_000, 1]).round(5), columns=COLUMNS)
    frame.insert(0, "time", pd.date_range("2024-03-01", periods=rows, freq="30min"))
    return frame


def windows(frame, offset=0):
    """(keys, values), cut with no regard for gaps."""
    values = frame[COLUMNS].to_numpy()[offset:]
    cut = values[: len(values) // WINDOW * WINDOW].reshape(-1, WINDOW, 3)
    return cut[:, :KEY], cut[:, KEY:]


class Forecaster(torch.nn.Module):
    def __init__(self, keys):
        super().__init__()
        self.register_buffer("mean", torch.tensor(keys.mean(axis=(0, 1))).float())
        self.register_buffer("std", torch.tensor(keys.std(axis=(0, 1))).float())
        layers = [torch.nn.Linear(18, 192), torch.nn.GELU(), torch.nn.Linear(192, 192), torch.nn.GELU()]
        self.layers = torch.nn.Sequential(*layers, torch.nn.Linear(192, 18))

    def forward(self, keys):
        return self.layers(((keys - self.mean) / self.std).flatten(1)).unflatten(1, (6, 3)) * self.std + self.mean

    def ask(self, keys):
        with torch.no_grad():
            return self(torch.tensor(np.array(keys), dtype=torch.float32)).numpy()


def vendor(keys, values, steps=500):
    torch.manual_seed(0)
    model = Forecaster(keys)
    optimizer = torch.optim.Adam(model.parameters(), 4e-3)
    keys, values = torch.tensor(keys).float(), torch.tensor(values).float()
    for _ in range(steps):
        optimizer.zero_grad()
        ((model(keys) - values) / model.std).square().mean().backward()
        optimizer.step()
    return model.eval()


@functools.cache
def case():
    """Suspects and non-members drawn at random, a model trained on the suspects, and its innocent twin."""
    keys, values = windows(readings(WINDOW * 1500))
    used, unused, others = (
        (keys[rows], values[rows]) for rows in np.random.default_rng(0).permutation(1500).reshape(3, -1)
    )
    used, unused = (tuple(array[:250] for array in pair) for pair in (used, unused))
    return {"suspects": used, "non_members": unused}, vendor(*used), vendor(*others, steps=150)


@contextmanager
def serving(respond):
    """A real server on loopback. `respond(body, number)` gives JSON, or (status, headers, JSON), or None to hang up."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.seen.append({"at": time.monotonic(), "body": body, "headers": dict(self.headers), "path": self.path})
            if (reply := respond(body, len(server.seen))) is None:
                return
            status, headers, reply = reply if isinstance(reply, tuple) else (200, {}, reply)
            content = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in {"Content-Length": len(content), **headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(content)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}/predict"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def answering(model):
    return lambda body, number: {"outputs": model.ask(body["inputs"]).tolist()}


def aucs(report):
    result = report.results[0]
    return {f.variant: f.metrics["auc"].value for f in result.findings if f.group == result.group}
