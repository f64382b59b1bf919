import pickle
from pathlib import Path

import numpy as np
import pytest

import published
import scanner
from scanner.toolkit import image_files, images
from scanner.toolkit.image_files import find_images, load_images

PIXELS = published.pictures(6, 16)


@pytest.fixture
def paths(monkeypatch):
    """Six files, which count as too many to keep decoded."""
    monkeypatch.setattr(image_files, "MANY", 6)
    monkeypatch.setattr(image_files, "ALL_KEPT_DECODED", PIXELS.nbytes - 1)
    published.save(paths := [Path(f"images/{n}.png") for n in range(6)])
    return paths


def test_images_left_on_disk_have_the_fingerprints_of_their_pixels(paths):
    records = load_images(paths, str)
    assert records.inputs.dtype == object
    assert records.digest == scanner.Records(PIXELS).digest
    assert np.array_equal(np.stack(records.inputs), PIXELS)


def test_a_second_reading_decodes_nothing_unless_a_file_or_the_cache_has_changed(paths, monkeypatch):
    first, decode, calls = load_images(paths, str), images.decode, []
    monkeypatch.setattr(images, "decode", lambda content: calls.append(1) or decode(content))
    assert (load_images(paths, str).digest, len(calls)) == (first.digest, 0)
    (entry,) = scanner.cache_folder("images").iterdir()
    entry.write_bytes(entry.read_bytes().replace(first.fingerprints[0], bytes(16)))
    assert (load_images(paths, str).digest, len(calls)) == (first.digest, 6)
    paths[0].write_bytes(paths[1].read_bytes())
    assert load_images(paths, str).digest == scanner.Records(PIXELS[[1, 1, 2, 3, 4, 5]]).digest


def test_a_worker_needs_no_file_and_a_changed_one_stops_the_scan(paths):
    records = load_images(paths, str)
    sent = pickle.dumps(records.inputs)
    paths[0].write_bytes(paths[1].read_bytes())
    assert np.array_equal(pickle.loads(sent)[0], PIXELS[0])
    with pytest.raises(scanner.InputError, match=r"0\.png was changed"):
        np.asarray(records.inputs[0])


def test_a_link_that_leads_back_is_named(paths):
    Path("images/again").symlink_to(".")
    with pytest.raises(scanner.InputError, match="again is a link"):
        find_images([Path("images")])
