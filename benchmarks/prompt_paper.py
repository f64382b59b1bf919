"""The paired differences that docs/prompt-paper.md quotes, with Student's 95% intervals.

    python benchmarks/prompt_paper.py RUNS

RUNS holds a run of each small membership recipe, in a folder named for its figure:
    scanner scan prompt-figure-6-small --set data.root=datasets --out RUNS/figure-6
"""

import json
import sys
from pathlib import Path

import pandas as pd
from scipy import stats

ENTROPY = "modified_entropy"
ATTACKS = ["membership.nn", ENTROPY, "membership.gradient"]


def scans(run, *keys):
    """A row for each scan, by `keys` and repeat, with each attack's accuracy and the overfitting gap."""
    rows = []
    for result in json.loads((run / "report.json").read_text())["results"]:
        row = result["settings"] | {"gap": result["target_metrics"]["overfitting_gap"]["value"]}
        for finding in result["findings"]:
            name = finding["probe"] if finding["variant"] == "default" else finding["variant"]
            row[name] = finding["metrics"]["accuracy"]["value"]
        rows.append(row)
    return pd.DataFrame(rows).set_index([*keys, "repeat"])


def show(title, differences):
    low, high = stats.ttest_1samp(100 * differences, 0).confidence_interval()
    print(f"{title}: {100 * differences.mean():+.1f} ({low:+.1f} to {high:+.1f}) points, of {len(differences)} pairs")


def mean_drops(run, target, shadow):
    """For each repeat, over the three attacks."""
    cells = scans(run, target, shadow)[ATTACKS].mean(axis=1)
    matched = cells[cells.index.get_level_values(0) == cells.index.get_level_values(1)]
    return matched.groupby("repeat").mean() - cells.groupby("repeat").mean()


def main(runs):
    compared = scans(runs / "figure-6", "data.source")
    pairs = [(ENTROPY, ATTACKS[0]), (ATTACKS[2], ATTACKS[0]), (ENTROPY, ATTACKS[2])]
    pairs += [(best, other) for best in ("confidence", ENTROPY) for other in ("correctness", "entropy")]
    for first, second in pairs:
        show(f"{first} less {second}", compared[first] - compared[second])
    for figure, key, order in (("figure-9", "target.training.epochs", 1), ("figure-10", "data.split.size", -1)):
        table = scans(runs / figure, key)
        safest, *_, leakiest = sorted(table.index.levels[0])[::order]
        for column in ("gap", ENTROPY):
            show(f"{column} at {key} = {leakiest} less at {safest}", table[column][leakiest] - table[column][safest])
    by_data = mean_drops(runs / "figure-11", "data.source", "shadow.data")
    by_backbone = mean_drops(runs / "figure-12", "target.backbone", "shadow.backbone")
    show("the drop for another backbone less that for another data set", by_backbone - by_data)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
