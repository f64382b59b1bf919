"""The toy classifier and its records, for recipes."""

import zipfile

import numpy as np

from scanner import InputError, Options, Records, TargetContext
from scanner.testing import ToyClassifier, ToyOptions, toy_records

from . import ToyFileOptions

MOST_RECORDS = 1_000_000


def load(context: TargetContext, options: ToyFileOptions) -> ToyClassifier:
    blank = ToyClassifier.of(context.records, ToyOptions(epochs=options.epochs))
    if options.path is None:
        return blank
    shapes = {name: array.shape for name, array in blank.initial(0).released.items()}
    try:
        with options.path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            values = {name: archive[name] for name in shapes}
    except (OSError, ValueError, KeyError, zipfile.BadZipFile) as error:
        raise InputError(f"{options.path} is not a toy that `scanner train` saved: {error}") from None
    if (found := values["weights"].shape) != shapes["weights"]:
        raise InputError(f"{options.path} is for {found} features and classes, and the data has {shapes['weights']}.")
    return blank.with_released(values)


def read(source: str, options: Options) -> Records:
    count = source.removeprefix("toy:")
    if not (count.isdecimal() and 0 < int(count) <= MOST_RECORDS):
        raise InputError(f'say how many records to make, up to {MOST_RECORDS:,}, as in "toy:1000".')
    return toy_records(int(count))
