"""The paper's attacks on a visual prompt, beside the calibrated ones, in the default scan.

    python benchmarks/prompt_membership.py cifar10.npz [SEEDS]

The prompt is for ResNet-18 at 64 px, trained on 1,000 images. Exits 1 unless the best calibrated probe finds twice as
many members at 1% false alarms as the best of the paper's attacks, on average.
"""

import collections
import sys

import numpy as np

import scanner
from cifar import read_cifar

GROUP = 1000
TRAINING = {"epochs": 30, "optimizer": "adam", "batch_size": 64, "warmup_steps": 0}
TARGET = {"kind": "visual-prompt", "image_size": 64, "prompt_size": 16, "training": TRAINING}
PAPERS = ("membership.metric", "membership.nn", "membership.gradient")
CALIBRATED = ("membership.lira", "membership.rmia")


def main(data, seeds=2):
    records, found = read_cifar(data), collections.defaultdict(list)
    for seed in range(seeds):
        members, non_members = np.random.default_rng(seed).choice(len(records), (2, GROUP), replace=False)
        report = scanner.scan(target=TARGET, members=records[members], non_members=records[non_members], seed=seed)
        print(report, flush=True)
        for finding in report.results[0].findings:
            found[finding.name].append([finding.metrics[name].value for name in ("auc", "accuracy", "tpr_at_1pct_fpr")])
    means = {name: np.mean(values, axis=0) for name, values in found.items()}
    for name, (auc, accuracy, tpr) in means.items():
        print(f"{name:40} AUC {auc:.3f}  accuracy {accuracy:.3f}  TPR {tpr:.3f}")
    papers, ours = (max(m[2] for name, m in means.items() if name.startswith(kind)) for kind in (PAPERS, CALIBRATED))
    print(f"calibrated {ours:.3f}, the paper's {papers:.3f}")
    return int(ours < 2 * papers)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], *map(int, sys.argv[2:])))
