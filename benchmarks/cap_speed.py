"""The time of a default scan of 800 windows through each interface, against the paper's generator, and with pruning.

    python benchmarks/cap_speed.py SERIES.csv WINDOW [PAPER_EPOCHS]

The target is an overfitted forecaster. The paper's generator may train for 500 epochs, which takes hours on a CPU.
It gets PAPER_EPOCHS here, so its time is a floor. Exits 1 if a target is missed.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

import scanner
from vendors import aucs, endpoint, read_windows, thirds, train_vendor

AS_PUBLISHED = {"kind": "cap", "true_keys": False, "refine": False, "references": 0}
SMALL_TRANSFORMER = {"architecture": "transformer", "width": 32, "layers": 1, "heads": 4}


def timed(name, work):
    with tempfile.TemporaryDirectory() as cache:
        os.environ["SCANNER_CACHE"] = cache
        started = time.perf_counter()
        report = work()
    seconds, found = time.perf_counter() - started, aucs(report)
    print(
        f"{name:42}{seconds:7.1f} s  ", "  ".join(f"{variant} {auc:.3f}" for variant, auc in found.items()), flush=True
    )
    return seconds, max(found.values())


def command(target):
    groups = ["--suspects=used.npz", "--non-members=unused.npz"]
    arguments = [sys.executable, "-m", "scanner", "scan", f"--target={target}", *groups, "--trust-code", "--json"]
    return scanner.Report(**json.loads(subprocess.run(arguments, capture_output=True, check=False).stdout))


def main(path, window, paper_epochs=10):
    used, _, unused = thirds(*read_windows(path, window), seed=0)
    model = train_vendor(*used, epochs=1000)
    groups = {"suspects": tuple(part[:400] for part in used), "non_members": tuple(part[:400] for part in unused)}
    bare = {name: values for name, (_, values) in groups.items()}
    for name, (keys, values) in zip(("used", "unused"), groups.values(), strict=True):
        np.savez(name, keys=keys, values=values)
    example, batch = (torch.tensor(used[0][:2]).float(),), ({0: torch.export.Dim("batch")},)
    torch.export.save(program := torch.export.export(model, example, dynamic_shapes=batch), "model.pt2")
    torch.onnx.export(program, f="model.onnx", verbose=False)

    def from_values(**arguments):
        return scanner.scan(target={"model": model, "key_shape": used[0].shape[1:]}, **bare, **arguments)

    with endpoint(model) as url:
        targets = {".pt2": "model.pt2", "ONNX": "model.onnx", "HTTP": url}
        defaults = [timed(f"command line, {name}", lambda t=target: command(t)) for name, target in targets.items()]
    defaults.append(timed("Python, torch module", lambda: scanner.scan(target=model, **groups)))
    ours = timed("Python, values alone", from_values)
    networks = {"quick": {"training": {"epochs": 200}}}
    networks["small transformer"] = SMALL_TRANSFORMER | {"training": {"epochs": 100, "learning_rate": 0.003}}
    for name, network in networks.items():
        for prune in (False, True):
            probe = AS_PUBLISHED | {"generator": network, "prune": prune}
            timed(f"as published, {name}{', pruned' * prune}", lambda probe=probe: from_values(probes=[probe]))
    probe = AS_PUBLISHED | {"generator": {"architecture": "transformer", "training": {"epochs": paper_epochs}}}
    paper = timed(f"as published, paper's size, {paper_epochs} epochs", lambda: from_values(probes=[probe]))
    met = max(seconds for seconds, _ in defaults) < 60 and ours[0] <= paper[0] / 10 and ours[1] >= paper[1]
    print(f"The default takes {ours[0] / paper[0]:.3f} of that time. Targets {'met' if met else 'MISSED'}.")
    return int(not met)


if __name__ == "__main__":
    series = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        sys.exit(main(series, *map(int, sys.argv[2:])))
