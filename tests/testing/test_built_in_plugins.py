"""Every installed plugin passes its conformance check. A new one is checked as it is, or needs an entry here."""

import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import published
import scanner
import words
from models import Parzen, digit_groups
from prompts import SMALL, digit_records
from scanner.testing import (
    ToyGenerator,
    check_defense,
    check_probe,
    check_reader,
    check_scorer,
    check_target,
    toy_records,
    toy_values,
)


def each(kind):
    return pytest.mark.parametrize("name", [spec.name for spec in scanner.plugins().all(kind)])


STUDY = {"properties": {"size": 200, "group == 'a'": [0.1, 0.9]}, "shadows": 16, "held_out": 40, "evaluation": 400}
LEARNED = {"learning_rates": [0.01], "epochs": 20}


def by_heart(**fields):
    records = words.as_records(words.texts(96, length=20))
    return {"target": words.untuned(records, epochs=12, learning_rate=0.03), "records": records, **fields}


PROBES = {
    "cap.text": lambda: by_heart(options={"searches": 1, "steps": 1}),
    "membership.reference": by_heart,
    "membership.text": by_heart,
    "cap": lambda: {"options": {"references": 2, "steps": 2, "rounds": 1, "generator": {"training": {"epochs": 2}}}},
    "membership.gradient": lambda: {"options": LEARNED},
    "membership.lira": lambda: {"options": {"references": 4}},
    "membership.nn": lambda: {"options": LEARNED},
    "property": lambda: {"options": STUDY},
    "membership.rmia": lambda: {"options": {"references": 4}},
}


@each(scanner.ProbeSpec)
def test_probes(name):
    check_probe(name, **PROBES.get(name, dict)())


def numbers():
    inputs = toy_records(60).inputs
    return scanner.Records(inputs, responses=inputs[:, 0] + np.sin(9 * inputs[:, 1]))


def predictions():
    records = toy_records(60)
    return records.but(inputs=records.inputs[:, :4] + 2 * np.eye(4)[records.y], modality="outputs")


def texts(tuning):
    return words.as_records(words.texts(16)), {"base": words.tiny_gpt(), "training": tuning}


TARGETS = {
    "language-model": lambda: texts(words.TUNING),
    "soft-prompt": lambda: texts(words.PROMPT_TUNING),
    "classifier": lambda: (toy_records(60), {"architecture": "linear"}),
    "generator": lambda: (toy_values(60), {"architecture": "quick", "width": 32, "training": {"epochs": 40}}),
    "outputs": lambda: (predictions(), {}),
    "regressor": lambda: (numbers(), {"architecture": "linear"}),
    "toy": lambda: (toy_records(60), {}),
    "visual-prompt": lambda: (digit_records(16), SMALL),
}


@each(scanner.TargetSpec)
def test_targets(name):
    check_target(name, *TARGETS[name]())


def test_targets_in_memory():
    check_target(ToyGenerator(), toy_values(60))
    check_target(Parzen(), scanner.Records(*digit_groups(80)[0]))


DEFENSES = {"dp-sgd": {"steps": 10, "sample_rate": 1}, "rebalance": {"size": 100, "mix": {"group == 'a'": 0.5}}}


@each(scanner.DefenseSpec)
def test_defences(name):
    check_defense(name, DEFENSES.get(name))


@each(scanner.ScorerSpec)
def test_scorers(name):
    check_scorer(name)


def arrays():
    records = toy_records(20)
    np.savez("records.npz", inputs=records.inputs, labels=records.y)
    return [Path("records.npz")]


def folders():
    for number, (image, label) in enumerate(zip(*digit_groups(20, images=True)[0], strict=True)):
        Path(f"images/{label}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(f"images/{label}/{number}.png")
    return [Path("images")]


def table():
    pd.DataFrame({"age": [31, None, 47, 52], "job": list("abab"), "label": list("xyyx")}).to_csv("t.csv", index=False)
    return [Path("t.csv")]


def mnist():
    (raw := Path("sets/MNIST/raw")).mkdir(parents=True)
    images, labels = digit_groups(10, images=True)[0]
    for part in ("train", "t10k"):
        (raw / f"{part}-images-idx3-ubyte").write_bytes(struct.pack(">4i", 2051, 10, 8, 8) + images.tobytes())
        (raw / f"{part}-labels-idx1-ubyte").write_bytes(struct.pack(">2i", 2049, 10) + bytes(labels.tolist()))
    return "torchvision:MNIST/test", {"root": "sets", "download": False}


READERS = {
    "afad": lambda: [published.afad("sets")],
    "arrays": arrays,
    "celeba": lambda: [published.celeba("sets")],
    "cifar10": lambda: [published.cifar10("sets") / "test_batch"],
    "dataset": lambda: ("dataset:afad", {"root": published.afad("sets").parent}),
    "folders": folders,
    "synthetic": lambda: ("synthetic:overlap", {"sequences": 4}),
    "table": table,
    "text": lambda: [Path(words.write_lines("texts.jsonl", words.texts(5)))],
    "torchvision": mnist,
    "toy": lambda: ["toy:20"],
    "utkface": lambda: [published.utkface("sets")],
}


@each(scanner.ReaderSpec)
def test_readers(name):
    check_reader(name, *READERS[name]())
