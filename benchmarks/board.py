"""Every probe on every kind of target that it fits, small and large, on the command line and in Python. Linux only.

    python benchmarks/board.py DATA WORK [KIND ...]

DATA holds adult.data, powerconsumption.csv, cifar10.npz and state_of_the_union.jsonl. The targets are trained into
WORK once, so that two versions of the scanner can be timed on the same files. Each scan has a process of its own and
an empty cache. The command line is timed from its start to the written report. Python is timed from `import scanner`
to the printed report, with the records, and a model that is an object, in memory already.

Probes share their shadow models, whose time goes to the first that asks. "rest" is all that is not a probe: start-up,
reading, the checks, scoring and drawing.
"""

import json
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from commands import SCANNER, measure

SIZES = {  # Records in each group.
    "classifier": (1_000, 10_000),
    "regressor": (1_000, 10_000),
    "outputs": (5_000, 500_000),
    "generator": (50, 500),
    "visual-prompt": (100, 1_000),
    "language-model": (16, 160),
    "soft-prompt": (16, 160),
}
IN_PYTHON = f"""
import pathlib, pickle, sys, time
sys.path.append({str(Path(__file__).parent)!r})
arguments = pickle.loads(pathlib.Path("arguments.pkl").read_bytes())
started = time.perf_counter()
import scanner
print(report := scanner.scan("recipe.toml", **arguments))
pathlib.Path("seconds").write_text(str(time.perf_counter() - started))
sys.exit(report.exit_code)
"""


def prepare(kind, data, size, folder):
    import board_cases  # In another process, or its memory would count as each command's.

    os.chdir(folder)
    board_cases.prepare(kind, data, size)


def main(data, work, *kinds):
    print(f"{'':16}{'records':>8}{'command':>9}{'GB':>6}{'Python':>8}   seconds by probe, on the command line")
    for kind in kinds or SIZES:
        for size in SIZES[kind]:
            folder = Path(work, f"{kind}-{size}").absolute()
            if not (folder / "recipe.toml").exists():
                folder.mkdir(parents=True, exist_ok=True)
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                    pool.submit(prepare, kind, Path(data).absolute(), size, folder).result()
            seconds, peak = measure(
                [SCANNER, "scan", "recipe.toml", "--trust-code", "--out=run", "--overwrite"], folder
            )
            measure([sys.executable, "-c", IN_PYTHON], folder)
            (result,) = json.loads((folder / "run/report.json").read_text())["results"]
            parts = {one["probe"].removeprefix("membership."): one["seconds"] for one in result["findings"]}
            parts["rest"] = seconds - sum(parts.values())
            figures = f"{size:8,}{seconds:9.1f}{peak:6.2f}{float((folder / 'seconds').read_text()):8.1f}"
            print(f"{kind:16}{figures}  ", ", ".join(f"{name} {part:.1f}" for name, part in parts.items()), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
