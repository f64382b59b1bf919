import io

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision import transforms

from scanner import InputError
from scanner.toolkit.image_files import load_images
from scanner.toolkit.images import as_images, decode
from scanner.toolkit.pixels import Pixels

RGB = np.random.default_rng(0).integers(0, 256, (4, 6, 10, 3), dtype=np.uint8)


def encoded(image, **options):
    image.save(file := io.BytesIO(), "PNG", **options)
    return file.getvalue()


def test_grey_palette_transparent_and_deep_images_read_as_a_viewer_shows_them():
    red = Image.new("RGB", (2, 2), "red")
    seen = {
        (90, 90, 90): Image.new("L", (2, 2), 90),
        (255, 0, 0): red.convert("P"),
        (255, 255, 255): Image.new("RGBA", (2, 2), (9, 9, 9, 0)),
        (128, 128, 128): Image.new("I;16", (2, 2), 0x8000),
    }
    assert [tuple(decode(encoded(image))[0, 0]) for image in seen.values()] == list(seen)


def test_an_exif_rotation_is_applied():
    exif = Image.Exif()
    exif[0x0112] = 6  # Orientation: turn a quarter clockwise to view.
    assert np.array_equal(decode(encoded(Image.fromarray(RGB[0]), exif=exif)), np.rot90(RGB[0], -1))


@pytest.mark.parametrize("form", [RGB.transpose(0, 3, 1, 2), RGB / 255, RGB.astype(np.float32), RGB.astype(int)])
def test_arrays_in_other_layouts_and_scales_are_the_same_images(form):
    assert np.array_equal(as_images(form), RGB)


def test_normalised_arrays_are_refused():
    with pytest.raises(InputError, match="before normalisation"):
        as_images(RGB / 128 - 1)


@pytest.mark.parametrize("shape", [(20, 20), (150, 200), (90, 40)])
def test_resizing_and_cropping_match_the_published_pillow_pipeline(shape):
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (*shape, 3), dtype=np.uint8))
    expected = np.asarray(transforms.CenterCrop(56)(transforms.Resize(64)(image)))
    records = load_images([lambda: encoded(image)], str)
    (ours,) = Pixels(records.inputs, 64, 56, torch.device("cpu"))[np.array([0])]
    assert np.abs(ours.permute(1, 2, 0).numpy() - expected.astype(int)).max() <= 1
