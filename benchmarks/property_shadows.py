"""Accuracy against the number of shadows, for our attack and the paper's, on one set of held-out prompts.

python benchmarks/property_shadows.py utkface.parquet docs/shadows.png
"""

import sys
from pathlib import Path

from matplotlib.figure import Figure

import scanner

COUNTS = [8, 16, 32, 64]
ATTACKS = {"behaviour": "ours: behaviour", "pixels": "the paper's: ResNet-18 on the pixels"}
TITLES = {"gender == 'male'": "Share of men, 30% or 70%", "age <= 30": "Share of the young, 30% or 70%"}


def main(data, picture):
    settings = {"probes.property.attacks": list(ATTACKS), "sweep": {"probes.property.shadows": COUNTS}}
    report = scanner.scan(Path(__file__).with_name("utkface.toml"), population=data, settings=settings)
    print(report)
    figure = Figure((8, 3.3), layout="constrained")
    for axes, (key, title) in zip(figure.subplots(1, 2, sharey=True), TITLES.items(), strict=True):
        for attack, label in ATTACKS.items():
            found = [point.findings[f"{key}: property ({attack})"]["accuracy"] for point in report.points]
            print(key, attack, [round(one.value, 3) for one in found])
            axes.plot(COUNTS, [one.value for one in found], "o-", label=label)
            axes.fill_between(COUNTS, [one.low for one in found], [one.high for one in found], alpha=0.15)
        axes.axhline(0.5, color="grey", linestyle=":")
        axes.set(xscale="log", title=title, xlabel="Shadow prompts", ylim=(0.3, 1))
        axes.set_xticks(COUNTS, map(str, COUNTS))
        axes.minorticks_off()
    figure.axes[0].set_ylabel("Accuracy on 96 held-out prompts")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(picture, dpi=110)


if __name__ == "__main__":
    main(*sys.argv[1:])
