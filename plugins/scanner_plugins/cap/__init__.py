"""Copyright audit by prompt generation: which of my records can this model be made to give back?"""

from pathlib import Path

import scanner

from .options import CapOptions, FeatureOptions, PortionOptions

PAPER = '"CAP: Detecting Unauthorized Data Usage in Generative Models via Prompt Generation"'
RECIPES = {
    "cap-table-2": "The CAP paper's Table 2 and Figure 3, on a series that you name in data.source.",
    "cap-table-2-small": "The same with small networks, for a laptop.",
    "cap-table-3": "The CAP paper's Table 3, on its two synthetic sets.",
    "cap-table-3-small": "The same with small networks and fewer sequences, for a laptop.",
}


@scanner.hookimpl
def scanner_probes() -> list[scanner.ProbeSpec]:
    return [
        scanner.ProbeSpec(
            name="cap",
            summary="Finds a prompt that makes a generator give each record back, and measures how close it comes.",
            paper=PAPER,
            needs=(scanner.Generates,),
            uses=(scanner.Differentiable,),
            siblings=lambda options: options.references,
            queries=lambda options: options.most_queries,
            options=CapOptions,
            implementation="scanner_plugins.cap.probe:probe",
        )
    ]


@scanner.hookimpl
def scanner_distances() -> list[scanner.DistanceSpec]:
    return [
        scanner.DistanceSpec(
            name="whole", summary="Over the whole value.", implementation="scanner_plugins.cap.distances:whole"
        ),
        scanner.DistanceSpec(
            name="portion",
            summary="Over some of its steps.",
            options=PortionOptions,
            implementation="scanner_plugins.cap.distances:portion",
        ),
        scanner.DistanceSpec(
            name="features",
            summary="Over some of its columns.",
            options=FeatureOptions,
            implementation="scanner_plugins.cap.distances:features",
        ),
    ]


@scanner.hookimpl
def scanner_recipes() -> list[scanner.RecipeSpec]:
    folder = Path(__file__).with_name("recipes")
    return [
        scanner.RecipeSpec(name=name, summary=summary, paper=PAPER, path=folder / f"{name}.toml")
        for name, summary in RECIPES.items()
    ]


@scanner.hookimpl
def scanner_demos() -> list[scanner.DemoSpec]:
    return [
        scanner.DemoSpec(
            name="cap",
            summary="A model that completes handwritten digits, caught having trained on an owner's.",
            implementation="scanner_plugins.cap.demo:prepare",
        )
    ]
