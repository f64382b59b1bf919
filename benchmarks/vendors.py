"""What the CAP benchmarks share: a series as windows, and a vendor's forecaster that uses none of our code."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import torch
from scipy import stats

from scanner.inputs.reading import read_sources
from scanner.inputs.recipe import Recipe


def read_windows(path, window, offset=0, **options):
    data = {"members": str(path), "window": window, "key_length": window // 2, "offset": offset, **options}
    records = read_sources(Recipe(data=data), Path(), {})["data.members"]
    return records.keys, records.inputs


def thirds(keys, values, seed):
    """Training records, a population and non-members, at random."""
    return [
        (keys[rows], values[rows]) for rows in np.array_split(np.random.default_rng(seed).permutation(len(keys)), 3)
    ]


class Forecaster(torch.nn.Module):
    """Two hidden layers of 256, on standardised columns."""

    def __init__(self, keys, values):
        super().__init__()
        self.register_buffer("mean", torch.tensor(keys.mean(axis=(0, 1))).float())
        self.register_buffer("std", torch.tensor(keys.std(axis=(0, 1))).float().clamp(min=1e-6))
        hidden = [torch.nn.Linear(keys[0].size, 256), torch.nn.ReLU(), torch.nn.Linear(256, 256), torch.nn.ReLU()]
        self.layers = torch.nn.Sequential(torch.nn.Flatten(), *hidden, torch.nn.Linear(256, values[0].size))
        self.shape = values.shape[1:]

    def forward(self, keys):
        return self.layers((keys - self.mean) / self.std).unflatten(1, self.shape) * self.std + self.mean

    @torch.no_grad()
    def ask(self, keys):
        return self(torch.tensor(np.array(keys), dtype=torch.float32)).numpy()


def train_vendor(keys, values, epochs, seed=0):
    """Adam at 0.001, in batches of 64."""
    torch.manual_seed(seed)
    model = Forecaster(keys, values)
    optimizer = torch.optim.Adam(model.parameters(), 1e-3, fused=True)
    keys, values = torch.tensor(keys).float(), torch.tensor(values).float()
    for _ in range(epochs):
        for batch in torch.randperm(len(keys)).split(64):
            optimizer.zero_grad()
            ((model(keys[batch]) - values[batch]) / model.std).square().mean().backward()
            optimizer.step()
    return model.eval()


@contextmanager
def endpoint(model):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            inputs = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["inputs"]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"outputs": model.ask(inputs).tolist()}).encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def aucs(report):
    result = report.results[0]
    return {finding.variant: finding.metrics["auc"].value for finding in result.findings if finding.probe == "cap"}


def mean_and_margin(values):
    return f"{np.mean(values):.3f} ± {stats.t.ppf(0.975, len(values) - 1) * stats.sem(values):.3f}"
