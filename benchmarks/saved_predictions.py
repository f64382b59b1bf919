"""The time and peak memory of scanning saved predictions of ten classes, through each interface. Linux only.

    python benchmarks/saved_predictions.py [RECORDS]

Exits 1 if a scan of a million takes 10 s or 1 GB.
"""

import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor

from commands import SCANNER, measure

IN_PYTHON = (
    "import pandas, scanner; a, b = (pandas.read_parquet(f'{name}.parquet') for name in ('in', 'out'));"
    "print(scanner.scan(target={'kind': 'outputs'}, members=a, non_members=b))"
)


def predictions(count):
    """Of the members, then of the non-members."""
    import numpy as np  # In another process, or its memory would count as each command's.
    import pandas as pd
    from scipy.special import softmax

    generator = np.random.default_rng(0)
    for confidence in (3.2, 3.0):
        labels = generator.integers(10, size=count // 2)
        logits = generator.normal(size=(len(labels), 10)) + confidence * np.eye(10)[labels]
        yield pd.DataFrame(softmax(logits, axis=1).astype("float32")).add_prefix("p_").assign(label=labels)


def write_predictions(count):
    for name, frame in zip(("in", "out"), predictions(count), strict=True):
        frame.to_csv(f"{name}.csv", index=False)
        frame.to_parquet(f"{name}.parquet")


def main(count=1_000_000):
    with ProcessPoolExecutor(1) as pool:
        pool.submit(write_predictions, count).result()
    scan = [SCANNER, "scan", "--set=target.kind=outputs"]
    cases = {
        f"command line, {kind}": [*scan, f"--members=in.{kind}", f"--non-members=out.{kind}"]
        for kind in ("csv", "parquet")
    }
    missed = False
    for name, command in (cases | {"Python, data frames": [sys.executable, "-c", IN_PYTHON]}).items():
        seconds, peak = measure(command, ".")
        missed |= count <= 1_000_000 and (seconds >= 10 or peak >= 1)
        print(f"{name:24}{seconds:6.1f} s {peak:5.2f} GB", flush=True)
    return int(missed)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        sys.exit(main(*map(int, sys.argv[1:])))
