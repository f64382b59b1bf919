"""Wall time and peak memory of whole commands, each with an empty cache. Linux only.

    python benchmarks/commands.py cifar10.npz

Exits 1 if a target is missed.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SCANNER = str(Path(sys.executable).with_name("scanner"))


def measure(command, folder):
    with tempfile.TemporaryDirectory() as cache:
        started = time.perf_counter()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(command, cwd=folder, env=os.environ | {"SCANNER_CACHE": cache}, **quiet)
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) in (2, 4):
        sys.exit(f"{command} failed")
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9


def main(data):
    one_epoch = ["cifar10.toml", "--set", "target.training.epochs=1"]
    cases = [  # name, command, repeats, most seconds, most gigabytes
        ("list", [SCANNER, "list"], 11, 0.35, None),
        ("demo", [SCANNER, "demo"], 1, 120, None),
        ("report, of the demo", [SCANNER, "report", "scanner-demo"], 3, None, None),
        ("train, 2,000 images, 1 epoch", [SCANNER, "train", *one_epoch, "--out", "p.safetensors"], 1, None, 2),
        ("scan, the same", [SCANNER, "scan", *one_epoch], 1, None, 2),
    ]
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(Path(__file__).with_name("cifar10.toml"), folder)
        Path(folder, "cifar10.npz").symlink_to(Path(data).absolute())
        for name, command, repeats, most_seconds, most_gigabytes in cases:
            times, peaks = zip(*(measure(command, folder) for _ in range(repeats)), strict=True)
            seconds, peak = statistics.median(times), max(peaks)
            over = seconds > (most_seconds or seconds) or peak > (most_gigabytes or peak)
            missed |= over
            print(f"{name:30} {seconds:7.2f} s {peak:5.2f} GB {'MISSED' if over else ''}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
