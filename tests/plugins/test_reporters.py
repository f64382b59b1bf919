import base64
import csv
import os
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
import tomli_w
from playwright.sync_api import sync_playwright

import scanner
from scanner_plugins.reporters import page as html, sweeps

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


TOY = {
    "target": {"kind": "toy", "epochs": 20},
    "data": {"members": {"path": "toy:300", "rows": "0:100"}, "non_members": {"path": "toy:300", "rows": "100:300"}},
    "probes": [{"kind": "membership.loss"}],
}


def read_sheet(folder):
    with (folder / "results.csv").open() as file:
        return list(csv.DictReader(file))


def points_of(*settings):
    return [scanner.Point(settings=one, verdicts={}, findings={}, checks={}) for one in settings]


def test_linked_keys_make_one_axis_and_constant_keys_none():
    linked = [{"a": 1, "b": "x"}, {"a": 1, "b": "y"}, {"a": 2}]
    first, second = sweeps.axes(points_of(*(one | {"c": c, "d": 0} for one in linked for c in (5, 7))))
    assert (first.title, first.numbers, first.labels[::2]) == ("a / b", None, ["1 / x", "1 / y", "2 / as given"])
    assert (second.title, second.numbers) == ("c", [5, 7] * 3)


def test_a_sweep_is_drawn_along_its_keys_and_their_values_stay_text(browser, tmp_path):
    report = scanner.scan(TOY | {"sweep": {"target.epochs": [1, 3, 10, 50]}}, out="run")
    page = open_report(browser, tmp_path / "run", 375)
    assert page.get_by_alt_text("AUC against target.epochs").count() == 1
    assert f"r = {report.correlations['membership.loss'].value:.2f}" in page.inner_text("main")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    rows = [(row["target.epochs"], row["repeat"], float(row["utility"])) for row in read_sheet(tmp_path / "run")]
    assert rows == [(str(one.settings["target.epochs"]), "0", one.utility.value) for one in report.results]

    def show(settings):
        points = [point.model_copy(update={"settings": settings(n)}) for n, point in enumerate(report.points)]
        page.set_content(html.render(report.model_copy(update={"points": points})))
        assert page.locator("script").count() == 0
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")

    show(lambda n: {HOSTILE: f"$\\frac$<b>\x01{n}"})
    svg = base64.b64decode(page.locator("img").first.get_attribute("src").partition(",")[2])
    assert "$\\frac$<b> 3" in ElementTree.fromstring(svg).itertext()
    show(lambda n: {"down": n // 2, HOSTILE: HOSTILE * (1 + n % 2)})
    cells = page.locator(".heat").first.locator("td").all_inner_texts()
    assert [cell[:4] for cell in cells] == [f"{p.findings['membership.loss']['auc'].value:.2f}" for p in report.points]


def test_a_property_scan_shows_each_confusion_matrix_and_both_attackers(browser, tmp_path):
    probe = {"kind": "property", "properties": {"size": [50, 200]}, "shadows": 16, "held_out": 16}
    recipe = TOY | {"data": {"population": "toy:3000"}, "probes": [probe]}
    findings = (
        scanner.scan(recipe | {"defense": {"kind": "gaussian-noise", "sigma": 0.1}}, out="run").results[0].findings
    )
    page = open_report(browser, tmp_path / "run")
    assert page.locator(".confusion td").all_inner_texts() == [str(n) for f in findings for n in np.ravel(f.confusion)]
    naive, adaptive = page.locator(".attackers td").all_inner_texts()[1:3]
    assert [naive[:5], adaptive[:5]] == [
        next(f"{f.metrics['accuracy'].value:.3f}" for f in findings if f.attacker == who)
        for who in ("naive", "adaptive")
    ]
    rows = read_sheet(tmp_path / "run")
    assert [(row["property"], row["attacker"]) for row in rows] == [("size", f.attacker) for f in findings]


def test_a_search_opens_with_its_outcome_and_explains_a_leak_that_passes(browser, cli, tmp_path):
    gate = {"max_auc": 1.0, "max_tpr_at_1pct_fpr": 1.0, "min_utility": 0.0}
    (tmp_path / "audit.toml").write_text(tomli_w.dumps(TOY | {"gate": gate}))
    assert cli("defend", "audit.toml", "--out", "run").exit_code == 0
    page = open_report(browser, tmp_path / "run")
    assert page.locator("h1").inner_text() == "A defended file was written"
    first, second = page.locator("h2").all_inner_texts()[:2]
    assert (first, second[:19]) == ("Privacy against utility", "The certifying scan")
    assert "It still leaks" in page.locator("header").first.inner_text()
    assert page.locator("td strong").all_inner_texts() == ["chosen"]
