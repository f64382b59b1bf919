"""The baseline: a training loop that does the work of Bahng et al.'s, written from its description.

float32, channels first, whole batches, batch norm left in place, and gradients left on for the backbone's
weights. It gets its images already resized and normalised, and neither validates nor saves, which flatters it.
"""

import math

import timm
import torch
from PIL import Image
from torchvision import transforms


def prepare(images, size):
    steps = [
        transforms.Resize(size),
        transforms.CenterCrop(size),
        transforms.ToTensor(),
        transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    ]
    return torch.stack([transforms.Compose(steps)(Image.fromarray(image)) for image in images])


class PublishedLoop:
    def __init__(self, backbone, size, frame, classes, device="cpu"):
        self.network = timm.create_model(backbone, pretrained=True).eval().to(device)
        self.mask = torch.ones(size, size, dtype=torch.bool)
        self.mask[frame:-frame, frame:-frame] = False
        self.classes = classes

    def train(self, images, labels, batches, start, learning_rate=40.0):
        """`start` is the first prompt, [3, cells]. There is no warm-up. Returns the last prompt."""
        device = images.device
        prompt, cells = start.to(device, copy=True).requires_grad_(), self.mask.flatten().nonzero()[:, 0].to(device)
        labels, batches = (
            torch.tensor(labels, dtype=torch.int64, device=device),
            [torch.tensor(b).to(device) for b in batches],
        )
        optimizer = torch.optim.SGD([prompt], lr=learning_rate, momentum=0.9)
        for step, rows in enumerate(batches):
            optimizer.param_groups[0]["lr"] = learning_rate * (1 + math.cos(math.pi * step / len(batches))) / 2
            canvas = prompt.new_zeros(3, self.mask.numel()).index_copy(1, cells, prompt).view(3, *self.mask.shape)
            logits = self.network(images[rows] + canvas)[:, : self.classes]
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(logits, labels[rows]).backward()
            optimizer.step()
        return prompt.detach().cpu().numpy()
