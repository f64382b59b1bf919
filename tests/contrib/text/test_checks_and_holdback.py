import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import scanner
from models import two_groups
from scanner.testing import fitted
from scanner_plugins.checks import blind, difficulty, traits
from words import WORDS, as_records, texts, untuned, write_lines


def context(first, second):
    return scanner.CheckContext(as_records([*first, *second]), two_groups(len(first), len(second)), None, seed=0)


def test_fair_groups_of_text_pass():
    draws = [context(texts(80, seed), texts(80, seed + 50)) for seed in range(8)]
    p_values = [module.check(draw).p_value for draw in draws for module in (blind, difficulty, traits)]
    assert min(p_values) > 0.001
    assert np.median(p_values) > 0.3


def test_a_few_telling_words_a_habit_of_typing_and_rarer_words_are_each_found():
    first, second = texts(200), texts(200, seed=1)
    dated = [
        f"{text} {year}" for text, year in zip(first + second, [1990, 1991] * 100 + [2020, 2021] * 100, strict=True)
    ]
    assert blind.check(context(dated[:200], dated[200:])).p_value < 1e-6
    broken = traits.check(context(first, [text[:19] + "\n" + text[20:] for text in second]))
    assert (broken.p_value < 1e-6, "line breaks" in broken.detail or "spaces" in broken.detail) == (True, True)
    harder = difficulty.check(context(texts(200, words=WORDS[:40]), second))
    assert (harder.p_value < 1e-6, "harder" in harder.detail) == (True, True)


def test_copies_that_fell_on_both_sides_by_chance_are_no_objection_and_an_excess_is():
    def overlap(first, second):
        target = SimpleNamespace(loss=lambda records: np.ones(len(records)))
        checks = scanner.scan(target=target, members=first, non_members=second).results[0].checks
        return next(check.status for check in checks if check.name == "overlap")

    drawn = np.random.default_rng(0).choice(texts(300), 300).tolist()
    assert overlap(drawn[:150], drawn[150:]) == "passed"
    assert overlap(texts(270)[:150], texts(270)[120:]) == "failed"


def test_text_without_spaces_is_checked_by_its_characters():
    characters = [chr(0x4E00 + n) for n in range(60)]
    first, second = ([text.replace(" ", "") for text in texts(100, n, characters[n:][:40])] for n in (0, 20))
    assert blind.check(context(first, second)).p_value < 1e-6


def write_table(path, documents, **columns):
    pd.DataFrame({"body": documents, **columns}).to_csv(path, index=False)


def write_folder(path, documents, **columns):
    for number, (document, author) in enumerate(zip(documents, columns["folder"], strict=True)):
        Path(path, author).mkdir(parents=True, exist_ok=True)
        Path(path, author, f"{number}.txt").write_text(document)


@pytest.mark.parametrize(
    ("name", "write", "column"),
    [("all.jsonl", write_lines, "text"), ("all.csv", write_table, "body"), ("all", write_folder, "text")],
)
def test_whole_authors_are_withheld_and_their_use_is_proved(name, write, column, cli):
    documents = texts(120)
    write(name, documents, folder=[f"author{n % 60}" for n in range(120)])
    options = ["--text", column] if column != "text" else []
    done = cli("holdback", name, *options, "--unit", "folder", "--share", 0.5, "--out", "kept")
    assert done.exit_code == 0, done.output
    reader, paths = scanner.plugins().get(scanner.ReaderSpec, "text"), sorted(Path("kept").glob("[pw]*"))
    public, withheld = (reader.load()(path, reader.options(text=column)) for path in paths)
    assert sorted([*public.inputs, *withheld.inputs]) == sorted(documents)
    assert (len(withheld), set(public.attributes["folder"]) & set(withheld.attributes["folder"])) == (60, set())
    assert paths[1].stat().st_mode & 0o077 == 0
    fitted(untuned(public), public).save(Path("model"))
    result = scanner.scan("kept/recipe.toml", target="model", probes=["membership.loss"]).results[0]
    assert result.p_value < 1e-6


def test_copies_of_a_document_are_withheld_together_and_lines_stay_as_they_were(cli):
    lines = [
        json.dumps({"id": n, "text": text}, indent=None).encode() + b"\r\n" for n, text in enumerate(texts(30) * 2)
    ]
    Path("all.jsonl").write_bytes(b"".join(lines))
    assert "6 of 30 documents" in cli("holdback", "all.jsonl", "--out", "kept").output
    public, withheld = (Path(f"kept/{name}.jsonl").read_bytes().splitlines(True) for name in ("publish", "withheld"))
    assert sorted(public + withheld) == sorted(lines)
    assert not {json.loads(line)["text"] for line in public} & {json.loads(line)["text"] for line in withheld}
