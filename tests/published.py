"""Small made-up data sets, laid out as the publishers of CIFAR-10, CelebA, UTKFace and AFAD lay out theirs."""

import pickle
import struct
from pathlib import Path

import numpy as np
from PIL import Image

CELEBA = ["Attractive", "Male", "Mouth_Slightly_Open", "Wearing_Lipstick", "Young"] + [f"Other_{n}" for n in range(35)]


def pictures(count, size=32):
    return np.random.default_rng(0).integers(0, 256, (count, size, size, 3), dtype=np.uint8)


def save(paths, size=16):
    for path, image in zip(paths, pictures(len(paths), size), strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path)


def python_2_pickle(rows, labels):
    """As Python 2 wrote a dict of an array and a list: its strings are bytes, and numpy's module is `core`."""

    def text(content):
        return b"T" + struct.pack("<i", len(content)) + content

    def plain(value):
        return pickle.dumps(value, 2)[2:-1]

    dtype = b"cnumpy\ndtype\n" + text(b"u1") + b"K\0K\1\x87R" + plain((3, "|", None, None, None, -1, -1, 0)) + b"b"
    empty = b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\0\x85" + text(b"b") + b"\x87R"
    array = empty + b"(K\1" + plain(rows.shape) + dtype + b"\x89" + text(rows.tobytes()) + b"tb"
    return b"\x80\2}(" + text(b"data") + array + text(b"labels") + plain(labels) + b"u."


def cifar10(root, each=5, write=python_2_pickle):
    """Image n is `pictures(6 * each)[n]`, of class n % 10. With no `write`, it is the binary version."""
    (folder := Path(root, f"cifar-10-batches-{'py' if write else 'bin'}")).mkdir(parents=True)
    rows, labels = pictures(6 * each).transpose(0, 3, 1, 2).reshape(6, each, -1), np.arange(6 * each) % 10
    names = [*(f"data_batch_{n}" for n in range(1, 6)), "test_batch"]
    for name, batch, own in zip(names, rows, labels.reshape(6, -1), strict=True):
        if write:
            (folder / name).write_bytes(write(batch, own.tolist()))
        else:
            (folder / f"{name}.bin").write_bytes(np.column_stack([own, batch]).astype(np.uint8).tobytes())
    return folder


def celeba(root, count=32, lists="", images="img_align_celeba"):
    """Image n has attribute k if bit k of n is set, and shows person n // 4."""
    names = [f"{n + 1:06}.jpg" for n in range(count)]
    save([Path(root, images, name) for name in names])
    rows = [name + " " + " ".join(" 1" if n >> k & 1 else "-1" for k in range(40)) for n, name in enumerate(names)]
    (folder := Path(root, lists)).mkdir(exist_ok=True)
    (folder / "list_attr_celeba.txt").write_text("\r\n".join([str(count), " ".join(CELEBA) + " ", *rows, ""]))
    (folder / "identity_CelebA.txt").write_text("".join(f"{name} {n // 4}\n" for n, name in enumerate(names)))
    return Path(root)


def utkface(root, count=20):
    """Image n is n + 1 years old, of gender n % 2 and of race n % 5."""
    save([Path(root, "UTKFace", f"{n + 1}_{n % 2}_{n % 5}_2017011617452{n:04}.jpg.chip.jpg") for n in range(count)])
    return Path(root, "UTKFace")


def afad(root, ages=range(15, 40)):
    """A man and a woman of each age."""
    save([Path(root, "AFAD-Full", str(age), code, f"{age}{code}-0.jpg") for age in ages for code in ("111", "112")])
    return Path(root, "AFAD-Full")
