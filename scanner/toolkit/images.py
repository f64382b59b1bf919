"""Image files and arrays, as the uint8 RGB pixels that a viewer would show."""

import io
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from os import process_cpu_count

import numpy as np
from PIL import ExifTags, Image, ImageOps

from scanner import Array, InputError

# Named, because Pillow would also hand an EPS file to Ghostscript.
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".ppm", ".pgm")
MOST_PIXELS = 120_000_000

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # Its bar is below a 100-megapixel camera's.


def visible(image: Image.Image) -> Array:
    if image.width * image.height > MOST_PIXELS:
        raise ValueError(
            f"it has {image.width} x {image.height} pixels, and the limit is {MOST_PIXELS:,}. Scale it down"
        )
    image.load()  # A TIFF turns itself as it loads, and then forgets its orientation.
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey to white.
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def decode(file: bytes) -> Array:
    return visible(Image.open(io.BytesIO(file), formats=FORMATS))


def batches(inputs: Array) -> Iterator[Array]:
    """The images in order, as [n, height, width, 3] arrays of a few megabytes at most."""
    if inputs.dtype != object:
        step = max(1, min(256, 2**22 // inputs[0].size))
        yield from (inputs[start : start + step] for start in range(0, len(inputs), step))
        return
    workers = process_cpu_count() or 1
    with ThreadPoolExecutor(workers) as pool:
        for start in range(0, len(inputs), 4 * workers):
            yield from (image[None] for image in pool.map(np.asarray, inputs[start : start + 4 * workers]))


def as_images(array: Array) -> Array:
    """uint8 [n, height, width, 3] from grey, RGB or RGBA images, channels first or last, in 0..1 or 0..255."""
    if array.ndim == 3:
        array = array[..., None]
    elif array.ndim == 4 and array.shape[3] not in (1, 3, 4):
        array = array.transpose(0, 2, 3, 1)
    if array.ndim != 4 or array.shape[3] not in (1, 3, 4) or array.dtype.kind not in "buif" or not array.size:
        raise InputError(
            f"images must be numbers of shape [n, height, width, channels], not {array.dtype} {array.shape}."
        )
    if array.dtype != np.uint8:
        low, high = array.min(), array.max()
        if not 0 <= low <= high <= 255:
            raise InputError(
                f"the images' values run from {low:.3g} to {high:.3g}. "
                "Give the pixels as they were before normalisation, in 0..255 or 0..1."
            )
        scale = np.float32(255 if high <= 1 else 1)
        array = np.concatenate([np.rint(batch * scale).astype(np.uint8) for batch in batches(array)])
    if array.shape[3] == 4:
        return np.stack([visible(Image.fromarray(image)) for image in array])
    return np.ascontiguousarray(np.broadcast_to(array, (*array.shape[:3], 3)))
