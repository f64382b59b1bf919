"""Image files and arrays, as the uint8 RGB pixels that a viewer would show."""

import functools
import io
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from os import process_cpu_count

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from scanner import Array, InputError, LazyRow, Records, fingerprint

# Named, because Pillow would also hand an EPS file to Ghostscript.
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".ppm", ".pgm")
MOST_PIXELS = 120_000_000
KEPT_DECODED = 128 * 128
MOST_FAULTS_NAMED = 10

ImageSource = Callable[[], bytes | Image.Image]


def visible(image: Image.Image) -> Array:
    if image.width * image.height > MOST_PIXELS:
        raise ValueError(f"it has {image.width} x {image.height} pixels, and the limit is {MOST_PIXELS:,}")
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey to white.
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image.convert("RGB"))


def decode(file: bytes) -> Array:
    return visible(Image.open(io.BytesIO(file), formats=FORMATS))


def _pixels(load: ImageSource) -> Array:
    source = load()
    return decode(source) if isinstance(source, bytes) else visible(source)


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


def load_images(sources: Sequence[ImageSource], place: Callable[[int], str]) -> Records:
    """Unlabelled records. Every image is decoded now, so that a broken one stops the scan before its long work."""

    def load(index: int) -> Array | LazyRow | str:
        try:
            source = sources[index]()
            pixels = _pixels(lambda: source)
        except UnidentifiedImageError:
            return f"{place(index)} is not an image in any of the formats {', '.join(FORMATS)}."
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            return f"{place(index)} cannot be read as an image: {getattr(error, 'strerror', None) or error}."
        if pixels.shape[0] * pixels.shape[1] <= KEPT_DECODED:
            return pixels
        # A file's bytes are kept, so that it cannot change under the scan. A data set is asked again.
        kept = (lambda: source) if isinstance(source, bytes) else sources[index]
        return LazyRow(functools.partial(_pixels, kept), fingerprint(pixels))

    with ThreadPoolExecutor(process_cpu_count()) as pool:
        chunks = [range(start, min(start + 64, len(sources))) for start in range(0, len(sources), 64)]
        results = [result for chunk in pool.map(lambda chunk: list(map(load, chunk)), chunks) for result in chunk]
    if faults := [result for result in results if isinstance(result, str)]:
        more = [f"{len(faults) - MOST_FAULTS_NAMED:,} more images cannot be read."] * (len(faults) > MOST_FAULTS_NAMED)
        raise InputError(*faults[:MOST_FAULTS_NAMED], *more)
    rows = [result for result in results if not isinstance(result, str)]
    shapes = {row.shape if isinstance(row, np.ndarray) else None for row in rows}
    if len(shapes) == 1 and None not in shapes:
        return Records(np.array(rows), modality="images")
    return Records(LazyRow.array(rows), modality="images")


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
