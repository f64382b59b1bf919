"""What DP-SGD costs a prompt in accuracy, beside no prompt and beside training without it.

    python benchmarks/dp_sgd.py cifar10.npz [EPOCHS]

ResNet-18 at 64 px, trained on images 3,000 to 5,000 and tested on 10,000 to 12,000. The learning rates were chosen on
the first 3,000. Every row sees each image the same number of times, by default 4.
"""

import sys

import torch
from scipy import stats

import scanner
from cifar import read_cifar
from scanner import testing
from scanner_contrib.dp import DpOptions
from scanner_contrib.dp.defense import DpSgd

LAYER_RATE = 0.005
"""Adam's for a linear layer, near what dp-sgd's default comes to. For a frame it is 0.3."""
ROWS = [  # The label map, the frame's width, the batch size and epsilon.
    ("first-n", 4, 200, None),
    ("first-n", 4, 200, 20),
    ("first-n", 4, 200, 2),
    ("first-n", 10, 200, None),
    ("first-n", 10, 200, 20),
    ("first-n", 10, 32, 20),
    ("linear", 2, 200, None),
    ("linear", 2, 200, 2),
]


def prompt(records, label_map, frame, **training):
    spec = scanner.plugins().get(scanner.TargetSpec, "visual-prompt")
    training |= {"optimizer": "adam", "warmup_steps": 0, "learning_rate": LAYER_RATE if label_map == "linear" else 0.3}
    options = {"image_size": 64, "prompt_size": frame, "label_map": label_map, "training": training}
    return spec.load()(scanner.TargetContext(records), spec.options.parse(options))


def outputs(records):
    """The backbone's, for the images as they are."""
    pipeline = prompt(records, "first-n", 1).pipeline
    nothing = torch.zeros(1, 3, 64, 64, device=pipeline.hardware.device)
    return scanner.Records(pipeline.answers(records.inputs, nothing, lambda found: found), records.y, records.classes)


def private(blank, epsilon, share, epochs, **options):
    return DpSgd(DpOptions(epsilon=epsilon, steps=round(epochs / share), sample_rate=share, **options)).trainer(blank)


def show(name, answers, labels):
    right = int((answers.argmax(axis=1) == labels).sum())
    low, high = stats.binomtest(right, len(labels)).proportion_ci()
    print(f"{name:<55}{right / len(labels):.1%} ({low:.1%} to {high:.1%})", flush=True)


def main(data, epochs=4):
    records = read_cifar(data)
    members, held_out = records[3000:5000], records[10_000:12_000]
    seen, unseen = outputs(members), outputs(held_out)
    show("first-n, no prompt", unseen.inputs[:, :10], held_out.y)
    layer = testing.ToyClassifier(members.classes, 1000)
    layer = private(layer, 2, 0.1, epochs, learning_rate=LAYER_RATE / layer.initial(0).released["weights"].std())
    show("linear, no prompt, batch 200, epsilon 2", testing.fitted(layer, seen).predict(unseen), held_out.y)
    for label_map, frame, batch, epsilon in ROWS:
        blank = prompt(members, label_map, frame, epochs=epochs, batch_size=batch)
        if epsilon:
            blank = private(blank, epsilon, batch / len(members), epochs)
        name = f"{label_map}, frame {frame}, batch {batch}, {f'epsilon {epsilon}' if epsilon else 'no DP'}"
        show(name, testing.fitted(blank, members).predict(held_out), held_out.y)


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
