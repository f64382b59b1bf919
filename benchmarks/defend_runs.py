"""How often `scanner defend` ends with a file, and whether that file passes its own recipe.

    python benchmarks/defend_runs.py RECIPE [RUNS] [KEY=VALUE ...]

Each run has another seed, so other halves, shadows and draws, and another target if the recipe trains it.
"""

import sys
import tempfile
import tomllib
from collections import Counter
from pathlib import Path

import scanner
from scanner_plugins.defenses.defending import defend


def main(recipe, runs=20, *settings):
    settings, outcomes = (
        {k: tomllib.loads(f"v={v}")["v"] for k, v in (own.split("=", 1) for own in settings)},
        Counter(),
    )
    for seed in range(int(runs)):
        with tempfile.TemporaryDirectory() as folder:
            report = defend(recipe, out := Path(folder, "release"), settings=settings | {"seed": seed})
            if report.exit_code == 0:
                outcome = f"a file, whose recipe exits {scanner.scan(out / 'recipe.toml').exit_code}"
            else:
                outcome = (
                    f"exit {report.exit_code}, {'in the search' if report.tradeoff.chosen is None else 'certifying'}"
                )
        result = report.results[0]
        figures = (result.best().metrics["auc"].value, result.utility.value, report.tradeoff.levels[0].metrics)
        before = {name: round(one.value, 3) for name, one in figures[2].items()}
        print(
            seed,
            outcome,
            report.tradeoff.chosen,
            f"AUC {figures[0]:.3f}, utility {figures[1]:.3f}, from",
            before,
            flush=True,
        )
        outcomes[outcome] += 1
    print(dict(outcomes))


if __name__ == "__main__":
    main(*sys.argv[1:])
