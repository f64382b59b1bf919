from pathlib import Path

import numpy as np
import pytest

import published
import scanner
from scanner_plugins.datasets import DatasetOptions
from scanner_plugins.datasets.finding import read

HERE = DatasetOptions(root=Path())


def save_cifar(name):
    np.savez(name, images=published.pictures(7), labels=np.arange(7))


def test_an_archive_and_a_namesake_beside_the_data_set_are_passed_over():
    published.cifar10(".")
    Path("cifar-10-python.tar.gz").touch()
    save_cifar("cifar100.npz")
    assert len(read("dataset:CIFAR10", HERE)) == 30


def test_a_file_can_stand_for_the_publishers_folder_but_not_lie_beside_it():
    save_cifar("CIFAR_10.npz")
    assert len(read("dataset:cifar10", HERE)) == 7
    published.cifar10(".")
    with pytest.raises(scanner.InputError, match=r"more than once: CIFAR_10\.npz, cifar-10-batches-py"):
        read("dataset:cifar10", HERE)


def test_a_folder_of_another_layout_is_not_read_as_classes():
    published.save([Path("celeba", part, "1.jpg") for part in ("train", "test")])
    with pytest.raises(scanner.InputError, match="Unpack the publisher's archive"):
        read("dataset:celeba", HERE)


def test_the_young_of_utkface_are_thirty_or_under():
    published.utkface(".", count=33)
    columns = read("dataset:utkface", HERE).attributes
    assert sorted(columns["age"][columns["Young"] == 0]) == [31, 32, 33]


@pytest.mark.parametrize(
    ("source", "root", "way_out"),
    [("afad", None, "--set data.root"), ("afad", "absent", "no folder"), ("utkfaces", ".", "utkface")],
)
def test_a_mistake_is_told_with_its_way_out(source, root, way_out):
    with pytest.raises(scanner.InputError, match=way_out):
        read(f"dataset:{source}", DatasetOptions(root=root))
