"""The visual-prompt paper's experiments, each at the paper's scale and at a laptop's."""

from pathlib import Path

import scanner

PAPER = '"Quantifying Privacy Risks of Prompts in Visual Prompt Learning"'
EXPERIMENTS = {
    "table-1-cifar10": "the size of the training set, on CIFAR-10",
    "table-1-celeba": "the size and the shares of men and of the young, on CelebA",
    "table-1-utkface": "the size and the shares of men and of the young, on UTKFace",
    "table-1-afad": "the size and the share of men, on AFAD",
    "many-shares": "five shares of men to tell apart",
    "many-sizes": "six sizes to tell apart",
    "figure-3a": "property inference by the shadows' epochs",
    "figure-3b": "property inference by the number of shadows",
    "figure-5": "noise against property inference, and its cost",
    "figure-6": "the three membership attacks compared",
    "figure-7": "membership inference against overfitting",
    "figure-9": "overfitting and membership inference by epochs",
    "figure-10": "overfitting and membership inference by the size of the training set",
    "figure-11": "membership inference with a shadow from another data set",
    "figure-12": "membership inference with a shadow on another backbone",
    "figure-14": "noise against membership inference, and its cost",
    "figure-15a": "inferring the size with shadows from another data set",
    "figure-15b": "inferring the share of men with shadows from another data set",
    "figure-15c": "inferring the share of the young with shadows from another data set",
    "figure-16": "property inference with shadows on another backbone",
    "figure-17": "the four metrics of membership compared",
}


@scanner.hookimpl
def scanner_recipes() -> list[scanner.RecipeSpec]:
    folder = Path(__file__).with_name("recipes")
    summaries = {}
    for name, subject in EXPERIMENTS.items():
        summaries[name] = f"From the visual-prompt paper: {subject}."
        summaries[f"{name}-small"] = f"A small version of prompt-{name}, for a laptop."
    return [
        scanner.RecipeSpec(name=f"prompt-{name}", summary=summary, paper=PAPER, path=folder / f"{name}.toml")
        for name, summary in summaries.items()
    ]


@scanner.hookimpl
def scanner_commands() -> list[scanner.CommandSpec]:
    return [
        scanner.CommandSpec(
            name="drops",
            summary="Show what each attack of a sweep loses when the shadow's data or settings are not the target's.",
            implementation="scanner_plugins.prompt_studies.drops:drops",
        )
    ]
