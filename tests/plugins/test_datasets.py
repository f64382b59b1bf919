import os
import pickle
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest

import published
from pages import examples
from scanner import InputError
from scanner.inputs.reading import read_sources
from scanner.inputs.recipe import Recipe


def read(source, **data):
    return read_sources(Recipe(data={"members": str(source), **data}), Path(), {})["data.members"]


def names(records):
    return [records.classes[label] for label in records.labels]


def saved_again(protocol):
    return lambda rows, labels: pickle.dumps({b"data": rows, b"labels": labels}, protocol)


@pytest.mark.parametrize("write", [published.python_2_pickle, None, *map(saved_again, (2, 4, 5))])
def test_cifar10_in_either_version(write):
    folder = published.cifar10("data", write=write)
    for records in (read("data"), read(folder, label="labels")):
        assert np.array_equal(records.inputs, published.pictures(30))
        assert (names(records)[:3], names(records)[19], records.notes) == (
            ["airplane", "automobile", "bird"],
            "truck",
            (),
        )
        assert records.attributes["part"].tolist() == ["train"] * 25 + ["test"] * 5
    assert np.array_equal(read(*folder.glob("test_batch*")).inputs, published.pictures(30)[25:])


@pytest.mark.filterwarnings("ignore")
def test_the_made_up_batch_is_what_numpy_itself_reads():
    rows = published.pictures(2).reshape(2, -1)
    assert np.array_equal(pickle.loads(published.python_2_pickle(rows, [1, 2]), encoding="latin1")["data"], rows)


def test_a_batch_cannot_run_code():
    class Trap:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    (published.cifar10("data") / "data_batch_2").write_bytes(pickle.dumps({"data": Trap()}))
    with pytest.raises(InputError, match=r"data_batch_2.*could run code"):
        read("data")
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "write",
    [
        lambda rows, labels: published.python_2_pickle(rows, labels)[:9000],
        lambda rows, labels: published.python_2_pickle(rows, labels[1:]),
        lambda rows, labels: published.python_2_pickle(rows, [10] * len(labels)),
        lambda rows, labels: saved_again(4)(np.asfortranarray(rows), labels),
        lambda rows, labels: saved_again(5)(np.asfortranarray(rows), labels),
        lambda rows, labels: saved_again(4)(rows / 255, labels),
    ],
)
def test_a_batch_that_is_not_the_publishers_is_refused(write):
    with pytest.raises(InputError, match="data_batch_1 is not a batch"):
        read(published.cifar10("data", write=write))


def test_a_missing_batch_is_noted():
    (published.cifar10("data") / "data_batch_3").unlink()
    assert read("data").notes == ("it has 5 of CIFAR-10's 6 batches.",)


@pytest.mark.parametrize("layout", [{}, {"lists": "Anno", "images": "Img/img_align_celeba"}])
def test_celeba_has_eight_classes_and_its_attributes(layout):
    published.celeba("data/celeba", **layout)
    records, numbers = read("data"), np.arange(32)
    assert records.labels.tolist() == [4 * (n >> 2 & 1) + 2 * (n & 1) + (n >> 3 & 1) for n in numbers]
    assert set(records.attributes) == {*published.CELEBA, "gender", "identity"}
    assert records.attributes["Young"].tolist() == [0] * 16 + [1] * 16
    assert records.attributes["gender"].tolist() == ["female", "female", "male", "male"] * 8
    assert read("data", unit="identity").units.tolist() == list(map(str, numbers // 4))
    assert read("data", label="young").labels.tolist() == [0] * 16 + [1] * 16


def test_kaggles_copy_of_celeba_is_the_same():
    expected = read(published.celeba("first")).digest
    root = published.celeba("second", images="img_align_celeba/img_align_celeba")
    _, *lines = (root / "list_attr_celeba.txt").read_text().splitlines()
    (root / "list_attr_celeba.csv").write_text("image_id," + "\n".join(",".join(line.split()) for line in lines))
    for path in root.glob("*.txt"):
        path.unlink()
    assert (read(root).digest, "identity" in read(root).attributes) == (expected, False)


def test_celebas_images_and_rows_that_lack_each_other_are_counted():
    root = published.celeba("data")
    (root / "img_align_celeba/000001.jpg").rename(root / "img_align_celeba/mine.jpg")
    records = read(root)
    assert [note[-2:] for note in records.notes] == ["1.", "1."]
    assert records.attributes["Attractive"].tolist() == [1, 0] * 15 + [1]


def test_a_list_of_attributes_that_was_cut_short_is_refused():
    listing = published.celeba("data") / "list_attr_celeba.txt"
    listing.write_bytes(listing.read_bytes()[:-30])
    with pytest.raises(InputError, match="000032 are not all 1 or -1"):
        read("data")


def test_utkface_is_read_from_its_names_and_malformed_ones_are_counted():
    folder = published.utkface("data")
    published.save([folder / "39_1_20170116174525125.jpg.chip.jpg", folder / "53__0_20170116184028385.jpg"])
    records = read("data")
    people = sorted(zip(records.attributes["age"], records.attributes["gender"], names(records), strict=True))
    assert people[:3] == [(1, "male", "White"), (2, "female", "Black"), (3, "male", "Asian")]
    assert (len(records), records.classes[3:]) == (20, ("Indian", "Others"))
    assert records.notes == ("left out images whose names lack an age, a gender or a race: 2.",)
    assert set(read(folder, label="Gender").attributes) == {"age", "race"}
    with pytest.raises(InputError, match='Did you mean "race"'):
        read(folder, label="rase")


def test_utkfaces_images_sorted_into_class_folders_keep_those_classes():
    for number, path in enumerate(sorted(published.utkface("data").iterdir())):
        (folder := Path("sorted", "ab"[number % 2])).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder)
    assert read("sorted").classes == ("a", "b")


def test_afad_has_five_bins_and_counts_the_ages_outside_them():
    published.afad("data", ages=[15, 19, 20, 34, 39, 40, 72])
    records = read("data")
    assert records.classes == ("15-19", "20-24", "25-29", "30-34", "35-39")
    assert (records.labels[::2].tolist(), records.attributes["age"][::2].tolist()) == (
        [0, 0, 1, 3, 4],
        [15, 19, 20, 34, 39],
    )
    assert records.attributes["gender"].tolist() == ["male", "female"] * 5
    assert records.notes == ("left out images whose age is outside the bins, 15 to 39: 4.",)
    assert len(read("data/AFAD-Full", label="gender")) == 14


def test_the_recipe_in_the_docs():
    published.utkface("datasets", 40)
    groups = read_sources(Recipe.parse(tomllib.loads(*examples("data.md", "toml"))), Path(), {})
    assert sum(len(groups[f"data.{name}"]) for name in ("training", "population", "non_members")) == 40


def test_a_folder_with_two_data_sets_is_not_guessed_at():
    published.afad("data")
    published.utkface("data")
    with pytest.raises(InputError, match=r"several data sets.*AFAD-Full.*UTKFace"):
        read("data")
