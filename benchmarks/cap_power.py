"""How well `cap` ranks a vendor's training records, on a random split of a series.

    python benchmarks/cap_power.py SERIES.csv WINDOW [SEEDS]

A third trains the vendor, a third are the non-members, and a third are the population where the owner has keys.
With values alone the owner has no key of any record, and no population. Exits 1 if a target is missed.
"""

import collections
import sys

import numpy as np

import scanner
from vendors import aucs, mean_and_margin, read_windows, thirds, train_vendor

TARGETS = {("1000 epochs, values alone", "calibrated"): 0.85, ("100 epochs, keys", "true_key"): 0.85}


def main(path, window, seeds=5):
    keys, values = read_windows(path, window)
    found, verdicts = collections.defaultdict(list), collections.defaultdict(collections.Counter)
    for seed in range(seeds):
        used, population, unused = thirds(keys, values, seed)
        overfitted, usual = (train_vendor(*used, epochs, seed) for epochs in (1000, 100))
        bare = {"suspects": used[1], "non_members": unused[1]}
        cases = {
            "1000 epochs, values alone": (overfitted, bare),
            "1000 epochs, values alone, no gradients": (overfitted.ask, bare),
            "100 epochs, keys": (usual, {"suspects": used, "non_members": unused, "population": population}),
        }
        for name, (model, groups) in cases.items():
            report = scanner.scan(target={"model": model, "key_shape": keys.shape[1:]}, **groups, seed=seed)
            verdicts[name][report.verdict.value] += 1
            for variant, auc in aucs(report).items():
                found[name, variant].append(auc)
    print(f"{len(keys):,} windows")
    missed = False
    for (name, variant), each in found.items():
        target = TARGETS.get((name, variant), 0)
        missed |= np.mean(each) < target
        note = f"target {target} {'met' if np.mean(each) >= target else 'MISSED'}" if target else ""
        print(f"{name:42}{variant:12}AUC {mean_and_margin(each)}  lowest {min(each):.3f}  {note}")
    for name, counts in verdicts.items():
        print(f"{name:42}{dict(counts)}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], *map(int, sys.argv[2:])))
