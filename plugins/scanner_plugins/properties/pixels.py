"""The paper's attack: a pretrained ResNet-18, with a new last layer, is tuned to classify the prompts as images."""

import numpy as np
import timm
import torch

from scanner import FloatArray, IntArray
from scanner.toolkit.fitting import seeded
from scanner.toolkit.hardware import Hardware
from scanner.toolkit.progress import progress

from . import PropertyOptions

BACKBONE = "resnet18.tv_in1k"
BATCH = 32


def classify(
    shadows: FloatArray, places: IntArray, others: FloatArray, options: PropertyOptions, seed: int
) -> FloatArray:
    device = Hardware.find().device
    pictures, labels = torch.from_numpy(shadows), torch.tensor(places)
    with seeded(seed), torch.enable_grad(), progress("The attack", options.pixel_epochs, "epochs") as bar:
        network = timm.create_model(BACKBONE, pretrained=True, num_classes=int(places.max()) + 1).to(device)
        optimizer = torch.optim.Adam(network.parameters(), options.pixel_learning_rate, fused=True)
        for _ in range(options.pixel_epochs):
            for rows in torch.randperm(len(labels)).tensor_split(max(1, len(labels) // BATCH)):
                optimizer.zero_grad()
                torch.nn.functional.cross_entropy(
                    network(pictures[rows].to(device)), labels[rows].to(device)
                ).backward()
                optimizer.step()
            bar.update()
    with torch.no_grad():
        batches = torch.from_numpy(others).split(BATCH)
        return np.concatenate([network.eval()(batch.to(device)).softmax(dim=1).cpu().numpy() for batch in batches])
