"""Does the fast path learn as well as the published loop?

    python benchmarks/training_accuracy.py cifar10.npz SIZE RECORDS EPOCHS SEEDS BATCH LEARNING_RATE

For each seed, both start from the same prompt and see the same batches. Accuracy is on 1,000 other images.
Exits 1 if the 95% interval of the mean difference lies wholly below zero.
"""

import sys

import numpy as np
from scipy import stats

import scanner
from cifar import FRAMES, RESNET, read_cifar, untrained_prompt
from published_loop import PublishedLoop, prepare
from scanner_plugins.visual_prompt.training import epoch_order, initial_prompt


def main(data, size, count, epochs, seeds, batch, rate):
    records = read_cifar(data)
    members, held_out = records[:count], records[-1000:]
    blank = untrained_prompt(members, RESNET, size, epochs=epochs, batch_size=batch, learning_rate=rate)
    loop, images = PublishedLoop(RESNET, size, FRAMES[size], len(records.classes)), prepare(members.inputs, size)

    def accuracy(parameters):
        return (blank.with_parameters(parameters).predict(held_out).argmax(axis=1) == held_out.y).mean()

    results = []
    for seed in range(seeds):
        (fast,) = blank.train(members, [scanner.TrainingJob(np.arange(count), seed)])
        orders = [epoch_order(seed, epoch, count) for epoch in range(epochs)]
        batches = [order[start : start + batch] for order in orders for start in range(0, count, batch)]
        slow = loop.train(images, members.y, batches, initial_prompt(seed, int(loop.mask.sum())), rate)
        results.append((accuracy(fast | {"prompt": slow}), accuracy(fast)))
        print(f"seed {seed}: published {results[-1][0]:.3f}, ours {results[-1][1]:.3f}", flush=True)
    published, ours = np.transpose(results)
    low, high = stats.ttest_rel(ours, published).confidence_interval()
    print(f"mean: published {published.mean():.3f}, ours {ours.mean():.3f}; difference {low:+.3f} to {high:+.3f}")
    return int(high < 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], *map(int, sys.argv[2:])))
