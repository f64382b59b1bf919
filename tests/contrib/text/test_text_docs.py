import shutil
from pathlib import Path

import scanner
from pages import commands, examples
from scanner.testing import fitted
from scanner_contrib.text import demo
from words import as_records, texts, tiny_gpt, untuned, write_lines


def test_the_pages_examples(cli):
    members = texts(30, length=20)
    for name, own in {"in": members, "out": texts(30, 1, length=20), "all": texts(40, 2)}.items():
        write_lines(f"{name}.jsonl", own)
    shutil.copytree(tiny_gpt(), "base")
    fitted(untuned(as_records(members), epochs=20), as_records(members)).save(Path("tuned"))
    for name, text in zip(("cap.toml", "prompt.toml"), examples("text.md", "toml"), strict=True):
        Path(name).write_text(text)
    assert scanner.scan("cap.toml", settings={"probes.cap.text.steps": 2}).verdict == "leak"
    for words, code in commands("".join(examples("text.md", "sh"))):
        done = cli(*words[1:])
        assert done.exit_code == code, done.output


def test_the_demos_recipe_on_distilgpt2_with_fewer_paragraphs(monkeypatch, tmp_path):
    assert len(demo.paragraphs()) >= 3 * demo.GROUP
    monkeypatch.setattr(demo, "GROUP", 2)
    report = scanner.scan(demo.prepare(tmp_path), settings={"target.path": "distilbert/distilgpt2"})
    assert (len(report.results[0].findings), report.results[0].errors) == (4, [])
    assert report.target["model"] == "distilgpt2, 81,912,576 parameters"
