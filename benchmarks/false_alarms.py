"""The verdicts on a prompt that saw neither group, when the groups are fair and when they are not.

    python benchmarks/false_alarms.py cifar10.npz [FAIR_REPEATS] [SHIFTED_REPEATS]

One prompt is trained at 64 px on 2,000 images. Each repeat draws two groups of 500 from the other images, spoils
the non-members in one way, and scans with `membership.loss`. Any `leak` is a false accusation.
"""

import collections
import io
import sys

import numpy as np
from PIL import Image, ImageFilter

import scanner
from cifar import RESNET, read_cifar, untrained_prompt
from scanner.contract.significance import ranking_p_value

TRAINING, GROUP = 2000, 500
DRAWS = 5000


def through(change):
    return lambda images, labels, _: (np.stack([np.asarray(change(Image.fromarray(i))) for i in images]), labels)


def as_jpeg(image):
    image.save(file := io.BytesIO(), "JPEG", quality=75)
    return Image.open(file)


def with_label_errors(share):
    def spoil(images, labels, generator):
        wrong = generator.random(len(labels)) < share
        return images, np.where(wrong, (labels + generator.integers(1, 10, len(labels))) % 10, labels)

    return spoil


def without_most_of_two_classes(images, labels, generator):
    kept = (labels > 1) | (generator.random(len(labels)) < 0.4)
    return images[kept], labels[kept]


SPOILERS = {
    "fair": lambda images, labels, _: (images, labels),
    "10% darker": through(lambda image: image.point(lambda value: round(0.9 * value))),
    "slightly blurred": through(lambda image: image.filter(ImageFilter.GaussianBlur(0.4))),
    "saved as JPEG": through(as_jpeg),
    "two classes rarer": without_most_of_two_classes,
    "8% label errors": with_label_errors(0.08),
    "20% label errors": with_label_errors(0.2),
}


def significant_draws(losses):
    """The verdict's test alone, without the checks, is quick enough for many more of the fair draws."""
    truth = scanner.Truth(np.arange(2 * GROUP) < GROUP, np.arange(2 * GROUP))
    draws = (np.random.default_rng(seed).choice(len(losses), 2 * GROUP, replace=False) for seed in range(DRAWS))
    return sum(ranking_p_value(-losses[rows], truth) <= 0.01 for rows in draws)


def main(data, fair_repeats=200, shifted_repeats=20):
    records = read_cifar(data)
    blank = untrained_prompt(records, RESNET, 64, epochs=20, learning_rate=10)
    prompt = blank.with_parameters(*blank.train(records, [scanner.TrainingJob(np.arange(TRAINING), seed=0)]))
    print(f"the test alone: {significant_draws(prompt.loss(records[TRAINING:]))} of {DRAWS} fair draws")
    for name, spoil in SPOILERS.items():
        verdicts = collections.Counter()
        for seed in range(fair_repeats if name == "fair" else shifted_repeats):
            generator = np.random.default_rng(seed)
            first, second = TRAINING + generator.choice(len(records) - TRAINING, (2, GROUP), replace=False)
            non_members = spoil(records.inputs[second], records.y[second], generator)
            groups = {"members": (records.inputs[first], records.y[first]), "non_members": non_members}
            verdicts[scanner.scan(target=prompt, probes=["membership.loss"], seed=seed, **groups).verdict] += 1
        print(f"{name:18}", "  ".join(f"{verdict} {verdicts[verdict]:3}" for verdict in scanner.Verdict), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
