"""How often the default scan accuses an innocent twin: the same target, trained without the audited records.

    python benchmarks/cap_twins.py SERIES.csv WINDOW random|clustered|holdback [SEEDS]

For `holdback` the owner divides the series' second half, and the twin has learnt the first. Exits 1 if more than
1 in 20 are accused.
"""

import collections
import subprocess
import sys
import tempfile
from pathlib import Path

import scanner
from vendors import read_windows, train_vendor


def on_a_split(path, window, kind, seed):
    data = {"source": path, "window": window, "key_length": window // 2, "split": {"kind": kind, "innocent": True}}
    return scanner.scan({"target": {"kind": "generator", "architecture": "quick"}, "data": data}, seed=seed)


def after_holdback(path, window, seed):
    header, *lines = Path(path).read_text().splitlines(keepends=True)
    with tempfile.TemporaryDirectory() as name:
        earlier, later, kept = (Path(name, file) for file in ("earlier.csv", "later.csv", "kept"))
        earlier.write_text("".join([header, *lines[: len(lines) // 2]]))
        later.write_text("".join([header, *lines[len(lines) // 2 :]]))
        command = ["holdback", later, f"--window={window}", f"--seed={seed}", f"--out={kept}"]
        subprocess.run([sys.executable, "-m", "scanner", *command], check=True, capture_output=True)
        twin = train_vendor(*read_windows(earlier, window, offset=seed % window), epochs=100, seed=seed)
        return scanner.scan(kept / "recipe.toml", target=twin, settings={"data.key_length": window // 2}, seed=seed)


def main(path, window, kind, seeds=20):
    verdicts = collections.Counter()
    for seed in range(seeds):
        report = after_holdback(path, window, seed) if kind == "holdback" else on_a_split(path, window, kind, seed)
        verdicts[report.verdict] += 1
        print(f"seed {seed}: p = {report.results[0].p_value:.2g}. {report.summary}", flush=True)
    print(kind, "  ".join(f"{verdict} {verdicts[verdict]}" for verdict in scanner.Verdict))
    return int(verdicts[scanner.Verdict.LEAK] > seeds / 20)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], int(sys.argv[2]), sys.argv[3], *map(int, sys.argv[4:])))
