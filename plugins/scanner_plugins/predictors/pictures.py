"""Images on their way into a classifier."""

from collections.abc import Callable

import numpy as np
import torch
from torchvision.transforms.v2.functional import rgb_to_grayscale

from scanner import FloatArray, InputError, Records
from scanner.toolkit.images import batches
from scanner.toolkit.pixels import as_tensor, fit
from scanner.toolkit.sources import Source

from .options import PredictorOptions


def picture_feed(source: Source, records: Records, options: PredictorOptions) -> Callable[[Records], FloatArray]:
    mean, std, declared = options.mean, options.std, source.input_shape or ()
    if mean is None or std is None or len(mean) != len(std) or len(mean) not in (1, 3):
        raise InputError(
            "set target.mean and target.std to the model's own, with a number for each of its 1 or 3 channels, as a "
            "wrong guess would hide a leak. For plain pixels in 0..1 they are [0, 0, 0] and [1, 1, 1]."
        )
    channels_last = len(declared) == 3 and declared[2] == len(mean) != declared[0]
    shape = records.inputs.shape
    own = shape[1] if len(shape) == 4 and shape[1] == shape[2] else None
    side = options.image_size or (declared[1] if len(declared) == 3 else None) or own
    if not side:
        raise InputError("the images differ in size or are not square. Set target.image_size to the model's.")

    def feed(records: Records) -> FloatArray:
        images = resized(records, options.resize or side, side)
        images = (rgb_to_grayscale(images) if len(mean) == 1 else images) / 255
        array: FloatArray = (images.permute(0, 2, 3, 1).numpy() - np.array(mean, np.float32)) / np.array(
            std, np.float32
        )
        if len(declared) == 1:
            return array.reshape(len(records), -1)
        return array if channels_last else np.ascontiguousarray(array.transpose(0, 3, 1, 2))

    return feed


def resized(records: Records, resize: int, side: int) -> torch.Tensor:
    return torch.cat([fit(as_tensor(batch), resize, side) for batch in batches(records.inputs)])
