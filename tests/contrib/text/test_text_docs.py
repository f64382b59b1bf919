from pathlib import Path

import scanner
from scanner_contrib.text import demo


def test_the_demo_tunes_distilgpt2_on_fewer_paragraphs(cli, monkeypatch):
    assert len(demo.paragraphs()) >= 3 * demo.GROUP
    monkeypatch.setattr(demo, "GROUP", 2)
    assert cli("demo", "text").exit_code == 0
    report = scanner.Report.model_validate_json(Path("scanner-demo/report.json").read_text())
    assert (len(report.results[0].findings), report.results[0].errors) == (4, [])
    assert report.target["model"] == "tuned from distilgpt2, 81,912,576 parameters"
