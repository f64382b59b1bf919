"""Public data sets as their publishers lay them out, with the visual-prompt paper's tasks.

Plugins load in the order of their names, so these readers are asked before the one that takes any folder.
"""

import functools

from pydantic import Field

import scanner

from .layouts import is_laid_out

SCHEME = "dataset:"


class TaskOptions(scanner.Options):
    label: str | None = Field(None, description="An attribute to predict. Default: the visual-prompt paper's task.")


class DatasetOptions(TaskOptions):
    root: scanner.RecipePath | None = Field(None, description="The folder that holds the data sets.")


class TorchvisionOptions(scanner.Options):
    root: scanner.RecipePath | None = Field(
        None, description="Where the data set is kept. Default: the scanner's cache."
    )
    download: bool = Field(True, description="Whether torchvision may download a data set that is not there.")


SUMMARIES = {
    "afad": "AFAD's folders of ages and genders. The label is one of five bins of age.",
    "celeba": "CelebA's images and list of attributes. The label combines three attributes into eight classes.",
    "cifar10": "CIFAR-10's batches, for Python or binary: their folder, or one of them.",
    "utkface": "UTKFace's images, whose names give their age, gender and race. The label is race.",
}


@scanner.hookimpl
def scanner_readers() -> list[scanner.ReaderSpec]:
    published = [
        scanner.ReaderSpec(
            name=name,
            summary=summary,
            accepts=functools.partial(is_laid_out, name),
            options=TaskOptions,
            implementation=f"scanner_plugins.datasets.{name}:read",
        )
        for name, summary in SUMMARIES.items()
    ]
    by_name = scanner.ReaderSpec(
        name="torchvision",
        summary='One of torchvision\'s data sets, as in "torchvision:CIFAR10/test".',
        accepts=lambda source: isinstance(source, str) and source.startswith("torchvision:"),
        options=TorchvisionOptions,
        implementation="scanner_plugins.datasets.by_name:read",
    )
    in_root = scanner.ReaderSpec(
        name="dataset",
        summary='"dataset:cifar10", "dataset:celeba", "dataset:utkface" or "dataset:afad", found in data.root.',
        accepts=lambda source: isinstance(source, str) and source.startswith(SCHEME),
        options=DatasetOptions,
        implementation="scanner_plugins.datasets.finding:read",
    )
    return [*published, by_name, in_root]
