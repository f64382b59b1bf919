"""The default scan beside ART and SACRO-ML, on the same models and splits.

    python -m venv peers && peers/bin/pip install -r benchmarks/peers.txt
    python benchmarks/membership_peers.py adult.data peers/bin/python [SEEDS]

Each side's figure is the mean over the seeds of its one best attack on that row. Ours is `membership.rmia` on every
row, the finding that is fixed in advance, and our time is the whole scan's. Imports count for neither.
Exits 1 if we fall behind on a row, or take more than half the time of the peer with the best AUC.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score, roc_curve

import scanner
from tables import data_sets, fitted, split

PEERS = ("art.black_box", "art.shadow", "sacroml.lira", "sacroml.lira_online", "sacroml.qmia")
OURS = "scanner"


def figures(scores, is_member, seconds):
    fpr, tpr, _ = roc_curve(is_member, scores, drop_intermediate=False)
    return {"auc": roc_auc_score(is_member, scores), "tpr": tpr[fpr <= 0.01].max(), "seconds": float(seconds)}


def ours(case):
    with tempfile.TemporaryDirectory() as os.environ["SCANNER_CACHE"]:
        started = time.perf_counter()
        report = scanner.scan(target=case["model"], members=case["members"], non_members=case["non_members"])
        seconds, records = time.perf_counter() - started, report.to_frame()
    return figures(records.score, records.group == "members", seconds)


def theirs(case, python):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "case.pickle").write_bytes(pickle.dumps(case))
        script = Path(__file__).with_name("peer_attacks.py").absolute()
        command = [python, script, "case.pickle", *PEERS]
        sys.stderr.buffer.write(subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout)
        return {path.stem: figures(**np.load(path)) for path in Path(folder).glob("*.npz")}


def compare(row, cases, python):
    found = [{OURS: ours(case)} | theirs(case, python) for case in cases]
    means = pd.concat(pd.DataFrame(each).T for each in found).groupby(level=0).mean()
    own, peers = means.loc[OURS], means.drop(OURS)
    share = own.seconds / peers.seconds[peers.auc.idxmax()]
    met = own.auc >= peers.auc.max() and own.tpr >= peers.tpr.max() and share <= 0.5
    print(f"{row}: {share:.2f} of the best peer's time, {'met' if met else 'MISSED'}\n{means.round(3)}\n", flush=True)
    return met


def main(adult, python, seeds=3):
    met = []
    for name, (inputs, labels, size, trees) in data_sets(adult).items():
        for kind in ("forest", "network"):
            cases = []
            for seed in range(seeds):
                members, non_members = split(inputs, labels, size, seed)
                model = fitted(kind, trees, members, seed)
                cases.append({"model": model, "members": members, "non_members": non_members, "seed": seed})
            if not met:
                ours(cases[0])  # For its imports.
            met.append(compare(f"{name}, {kind}", cases, Path(python).absolute()))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2], *map(int, sys.argv[3:])))
