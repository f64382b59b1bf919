import csv
import os
import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import scanner

HOSTILE = '=1+1<script>document.title="run"</script><img src="//localhost:9/x">$\\frac$'


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not path and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


def open_report(browser, folder, width=1200):
    page, requests = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((folder / "report.html").as_uri())
    assert len([url for url in requests if not url.startswith("data:")]) == 1
    return page


@pytest.mark.parametrize("width", [1200, 375])
def test_the_page_opens_with_the_verdict_and_draws_its_pictures_offline(browser, guilty, tmp_path, width):
    report = scanner.scan(**guilty, gate={"max_auc": 0.55}, out="run")
    page = open_report(browser, tmp_path / "run", width)
    assert page.locator("h1").inner_text() == "Leak found"
    assert page.get_by_text(report.summary).bounding_box()["y"] < 250
    assert page.locator("h2").all_inner_texts()[:2] == ["What this means", "What to do next"]
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 10
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert "needs at least 1,000 non-members" in page.inner_text("main")


def test_a_page_with_no_findings_says_what_was_left_out(browser, guilty, tmp_path):
    scanner.scan(**guilty | {"target": object()}, out="run")
    assert "membership.loss did not run" in open_report(browser, tmp_path / "run").inner_text("main")


def test_markup_and_formulas_stay_text(browser, guilty, register, tmp_path):
    register(scanner.ProbeSpec, HOSTILE, lambda context, options: scanner.Evidence(np.arange(600), HOSTILE))
    scanner.scan(**guilty, probes=[HOSTILE], out="run")
    page = open_report(browser, tmp_path / "run")
    assert HOSTILE in page.inner_text("main")
    assert page.locator("script").count() == 0
    with (tmp_path / "run/results.csv").open() as file:
        assert next(csv.DictReader(file))["probe"] == "'" + HOSTILE


def test_the_sheet_has_a_row_per_finding(guilty, tmp_path):
    findings = scanner.scan(**guilty, out="run").results[0].findings
    with (tmp_path / "run/results.csv").open() as file:
        assert [float(row["auc_low"]) for row in csv.DictReader(file)] == [f.metrics["auc"].low for f in findings]


def test_a_report_shows_itself_in_a_notebook(browser, guilty):
    page = browser.new_page()
    page.set_content(scanner.scan(**guilty)._repr_html_())
    assert page.frame_locator("iframe").locator("h1").inner_text() == "Leak found"
