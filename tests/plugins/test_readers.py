import io
import json
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet
import pytest
from PIL import Image

from models import digit_groups
from scanner import InputError
from scanner.inputs.reading import read_sources
from scanner.inputs.recipe import Recipe

((IMAGES, DIGITS),) = digit_groups(30, images=True)
NAMES = ["ant", "bee", "cat"]
LABELS = DIGITS % 3


def read(entry, **data):
    return read_sources(Recipe(data={"members": entry, **data}), Path(), {})["data.members"]


def content(records):
    return sorted(zip(records.fingerprints.tolist(), (records.classes[label] for label in records.labels), strict=True))


@pytest.fixture
def expected():
    np.savez("clean.npz", images=IMAGES, labels=LABELS, class_names=NAMES)
    return content(read("clean.npz"))


@pytest.fixture
def rows():
    """Writes the images into class folders, and gives a (path, label) row for each."""
    listed = [
        (f"images/{NAMES[label]}/{index}.{'PNG' if index % 2 else 'bmp'}", NAMES[label])
        for index, label in enumerate(LABELS)
    ]
    for (path, _), image in zip(listed, IMAGES, strict=True):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path)
    return listed


def test_class_folders_with_stray_files(rows, expected):
    for stray in (".DS_Store", "ant/.DS_Store", "ant/._0.PNG", "bee/notes.txt", "bee/Thumbs.db"):
        Path("images", stray).write_text("not an image")
    records = read("images")
    assert content(records) == expected
    assert records.notes == ("ignored files that are not images: 1 (.txt).",)


def test_images_of_many_sizes_and_a_capital_jpg(rows):
    Image.new("RGB", (300, 200), "blue").save("images/cat/large.JPG")
    assert len(read("images")) == 31


def test_every_broken_image_is_named(rows):
    Path(rows[0][0]).write_bytes(b"")
    Path(rows[1][0]).write_bytes(Path(rows[1][0]).read_bytes()[:60])
    with pytest.raises(InputError) as raised:
        read("images")
    assert all(path.removeprefix("images/") in str(raised.value) for path, _ in rows[:2])


def lines(rows, form):
    return "".join(form.format(*row, index) for index, row in enumerate(rows))


TABLES = {
    "plain": lambda rows: ("path,label\n" + lines(rows, "{},{}\n")).encode(),
    "semicolons, capitals, CRLF and a BOM": lambda rows: ("PATH;Label\r\n" + lines(rows, "{};{}\r\n")).encode(
        "utf-8-sig"
    ),
    "tabs in UTF-16": lambda rows: ("path\tlabel\n" + lines(rows, "{}\t{}\n")).encode("utf-16"),
    "Windows-1252": lambda rows: ("path,label,café\n" + lines(rows, "{},{},é\n")).encode("cp1252"),
    "a title and empty rows": lambda rows: ("Our photos,\n\npath,label\n" + lines(rows, "{},{}\n,\n")).encode(),
    "a title with a comma": lambda rows: ("Our photos, 2026\npath,label\n" + lines(rows, "{},{}\n")).encode(),
    "a saved index": lambda rows: (",kind,file\n" + lines(rows, "{2},{1},{0}\n")).encode(),
    "spaces, quotes and an empty column": lambda rows: ("path, label,\n" + lines(rows, '"{}", {} ,\n')).encode(),
    "no header": lambda rows: lines(rows, "{},{}\n").encode(),
    "backslashes": lambda rows: ("path,label\n" + lines(rows, "{},{}\n").replace("/", "\\")).encode(),
}


@pytest.mark.parametrize("write", TABLES.values(), ids=TABLES)
def test_a_table_of_paths_however_it_was_saved(rows, expected, write):
    Path("table.csv").write_bytes(write(rows))
    assert content(read("table.csv")) == expected


def test_a_table_as_xlsx_parquet_or_a_data_frame(rows, expected):
    frame = pd.DataFrame(rows, columns=["file", "animal"]).assign(size=1)
    frame.to_excel("table.xlsx", startrow=2, startcol=1, index=False)
    frame.to_parquet("table.parquet")
    for source in ("table.xlsx", "table.parquet", frame):
        assert content(read(source, label="Animal")) == expected


def test_parquet_as_hugging_face_saves_it(expected):
    def cell(image):
        Image.fromarray(image).save(file := io.BytesIO(), "PNG")
        return {"bytes": file.getvalue(), "path": None}

    features = {"img": {"_type": "Image"}, "label": {"names": NAMES, "_type": "ClassLabel"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pyarrow.parquet.write_table(
        pyarrow.table({"img": list(map(cell, IMAGES)), "label": LABELS}, metadata=metadata), "hub.parquet"
    )
    assert content(read("hub.parquet")) == expected


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda rows: "path,label\n" + lines(rows, "{},{}\n") + "lost.png,ant\n", r"row 32: lost\.png cannot be read"),
        (lambda rows: "path,label\n" + lines(rows, "{},{}\n") + f"{rows[0][0]},\n", "no label in row 32"),
        (lambda rows: "path,label\n" + lines(rows, "{},{}\n") + "a,b,c\n", "row 32 has 3 cells"),
        (lambda rows: "path,race,age\n" + lines(rows, "{},{},{}\n"), "name the column of labels"),
        (lambda rows: "a,b\nx,y\n", "none of its columns"),
        (lambda rows: "", "empty"),
    ],
)
def test_a_table_that_cannot_be_read_says_where_and_why(rows, write, cause):
    Path("table.csv").write_text(write(rows))
    with pytest.raises(InputError, match=cause):
        read("table.csv")


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"x": IMAGES, "y": LABELS}, "Its arrays: x, y"),
        ({"images": IMAGES, "race": LABELS}, "data.label"),
        ({"images": IMAGES, "labels": LABELS[:5]}, "30 inputs but 5 labels"),
        ({"images": IMAGES, "labels": LABELS.astype(object)}, "could run code"),
    ],
)
def test_an_npz_that_cannot_be_read_says_why(arrays, cause):
    np.savez("bad.npz", **arrays)
    with pytest.raises(InputError, match=cause):
        read("bad.npz")


@pytest.mark.parametrize("name", ["bad.npz", "bad.parquet", "bad.xlsx"])
def test_a_damaged_file_is_bad_input(name):
    Path(name).write_bytes(b"PK\x03\x04 and no more")
    with pytest.raises(InputError, match=f"{name}: it cannot be read"):
        read(name)


def test_rows_labels_and_units_come_from_the_groups_table():
    np.savez("faces.npz", images=IMAGES, race=LABELS, person=np.arange(30) // 5)
    records = read({"path": "faces.npz", "rows": "10:", "label": "race"}, unit="person")
    assert (records.labels.tolist(), len(set(records.units))) == (LABELS[10:].tolist(), 4)


def test_a_torchvision_data_set_by_name():
    (raw := Path("sets/MNIST/raw")).mkdir(parents=True)
    for part, count in (("train", 30), ("t10k", 10)):
        (raw / f"{part}-images-idx3-ubyte").write_bytes(
            struct.pack(">4i", 2051, count, 8, 8) + IMAGES[:count].tobytes()
        )
        (raw / f"{part}-labels-idx1-ubyte").write_bytes(
            struct.pack(">2i", 2049, count) + bytes(DIGITS[:count].tolist())
        )
    records = read("torchvision:mnist/test", root="sets", download=False)
    assert np.array_equal(records.inputs[..., 0], IMAGES[:10])
    assert records.labels.tolist() == DIGITS[:10].tolist()
    for source, cause in (("MNIST", "name its part"), ("CIFAR1/test", "Did you mean"), ("CIFAR10/test", "data.root")):
        with pytest.raises(InputError, match=cause):
            read(f"torchvision:{source}", root="sets", download=False)
