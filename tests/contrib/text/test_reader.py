import gzip
import json
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, strategies as st

import scanner
from scanner_contrib.text.options import ReaderOptions
from scanner_contrib.text.passages import passages
from scanner_contrib.text.reader import read
from words import write_lines

DOCUMENTS = ['She said, "no; never".', "Two lines,\nand a café; or | two.", "Third; and last\u2028one."]


def documents(source, **options):
    return read(Path(source) if isinstance(source, str) else source, ReaderOptions(**options))


def test_every_form_gives_the_same_documents():
    table = pd.DataFrame({"year": [1990, 1991, 1992], "Body": DOCUMENTS})
    table.to_csv("t.csv", sep=";", encoding="utf-8-sig")
    table[["Body"]].to_csv("alone.csv", index=False)
    table.to_parquet("t.parquet")
    Path("t.jsonl").write_text(table.to_json(orient="records", lines=True, force_ascii=False), newline="\r\n")
    table.to_json("t.json", orient="records", indent=1)
    Path("t.jsonl.gz").write_bytes(gzip.compress(Path("t.jsonl").read_bytes()))
    Path("files/.git").mkdir(parents=True)
    for number, document in enumerate(DOCUMENTS):
        Path(f"files/{number}.txt").write_text(document + "\n", encoding="utf-16", newline="\r\n")
    Path("files/.git/config").write_text("hidden")
    Path("files/logo.png").write_bytes(b"\x89PNG\0\0\0\x81")
    for source in (
        "t.csv",
        "alone.csv",
        "t.parquet",
        "t.jsonl",
        "t.jsonl.gz",
        "t.json",
        "files",
        table,
        table["Body"],
        tuple(DOCUMENTS),
    ):
        assert documents(source, text="body").inputs.tolist() == DOCUMENTS
    assert documents("t.jsonl", text="body").attributes["year"].tolist() == [1990, 1991, 1992]
    assert documents("files").notes == ("ignored files that are not plain text: 1 (.png).",)


def test_a_long_document_is_one_unit_of_several_passages_and_empty_ones_are_counted():
    long = " ".join(f"This is sentence {n}." for n in range(20))
    records = documents(write_lines("t.jsonl", ["Short.", None, long, "Short."], who=list("abcd")), passage_length=160)
    assert " ".join(records.inputs[1:4]) == long
    assert all(passage.endswith(".") for passage in records.inputs)
    assert (records.rows.tolist(), "".join(records.attributes["who"])) == ([1, 3, 3, 3, 4], "acccd")
    assert pd.factorize(records.units)[0].tolist() == [0, 1, 1, 1, 0]
    assert records.notes == ("left out empty documents: 1.", "cut 1 long document into 3 passages.")


@given(st.text("ab. \n\u3002", min_size=60, max_size=400))
def test_passages_fit_and_lose_nothing(document):
    cut = passages(document, 50)
    assert all(0 < len(passage) <= 50 for passage in cut)
    assert "".join("".join(cut).split()) == "".join(document.split())


def test_half_a_surrogate_pair_does_not_reach_a_tokenizer():
    assert documents(write_lines("t.jsonl", ["cut \ud83d"])).inputs[0] == "cut \ufffd"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"text": "a"}\n{"text": "b', "line 2 is not JSON"),
        (json.dumps([{"text": "a"}]), "line 1 is not an object"),
        ('{"texts": "a"}', 'Did you mean "texts"'),
        ('{"text": "a"}\n{"text": ["b"]}', 'row 2: "text" holds a list'),
        ('{"text": " "}', "is empty"),
        ("[" * 200_000, "line 1 is not JSON"),
    ],
    ids=range(6),
)
def test_a_fault_is_named_with_its_line(content, message):
    Path("t.jsonl").write_text(content)
    with pytest.raises(scanner.InputError, match=message):
        documents("t.jsonl")
