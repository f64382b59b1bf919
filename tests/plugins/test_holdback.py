import errno
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import scanner
from sensors import answering, readings, serving, vendor, windows

SCAN = ["scan", "kept/recipe.toml", "--set", "data.key_length=6", "--set", "target.http.rate=1000", "--json"]


@pytest.fixture
def published(cli):
    readings(4810).to_csv("series.csv", index=False)
    assert cli("holdback", "series.csv", "--window", 12, "--share", 0.3, "--seed", 0, "--out", "kept").exit_code == 0
    return pd.read_csv("kept/publish.csv")


def test_a_vendor_that_cut_at_another_offset_is_caught_over_http(published, cli):
    with serving(answering(vendor(*windows(published, offset=7)))) as server:
        plan = cli(*SCAN, "--target", server.url, "--dry-run").stdout
        assert not server.seen
        done = cli(*SCAN, "--target", server.url)
        asked = sum(len(request["body"]["inputs"]) for request in server.seen)
        pinned = cli(*SCAN, "--target", server.url, "--set", "data.offset=0", "--probe", "membership.loss")
    assert done.exit_code == 1, done.output
    assert "figures are for offset 7" in done.stdout
    assert "true inputs of the 120 non-members and 280 suspects at every offset" in " ".join(plan.split())
    assert asked <= int(plan.split("Up to ")[1].split()[0].replace(",", "")) < 1.3 * asked
    assert json.loads(pinned.stdout)["verdict"] != "leak"


def test_a_vendor_whose_cuts_drift_is_caught_and_an_innocent_one_is_not(published):
    def verdict(training):
        settings = {"data.key_length": 6}
        return scanner.scan(
            "kept/recipe.toml", target=vendor(*windows(training)), settings=settings, probes=["membership.loss"]
        )

    drifting = verdict(published.drop(index=range(0, len(published), 193)))
    assert drifting.verdict == "leak"
    assert "each unit's own best offset" in " ".join(drifting.results[0].notes)
    assert verdict(readings(3000, seed=1)).verdict != "leak"


def test_the_p_value_pays_for_every_offset(published):
    model, settings = vendor(*windows(published), steps=150), {"data.key_length": 6}
    tried, pinned = (
        scanner.scan("kept/recipe.toml", target=model, settings=settings | more, probes=["membership.loss"]).results[0]
        for more in ({}, {"data.offset": 0})
    )
    assert tried.p_value == pytest.approx(13 * pinned.p_value, abs=0)


def test_whole_blocks_are_withheld_and_every_line_is_kept_as_it_was(cli):
    text = "Plant 7\r\n" + readings(1000).to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n")
    Path("series.csv").write_bytes(text.encode("utf-8-sig"))
    assert cli("holdback", "series.csv", "--window", 10, "--out", "kept").exit_code == 0
    original, public, withheld = (
        Path(name).read_bytes().splitlines(keepends=True)
        for name in ("series.csv", "kept/publish.csv", "kept/withheld.csv")
    )
    assert public[:2] == withheld[:2] == original[:2]
    assert sorted(public[2:] + withheld[2:]) == original[2:]
    blocks = np.isin(original[2:], withheld).reshape(25, 40)
    assert blocks.all(axis=1).sum() == blocks.any(axis=1).sum() == 5
    manifest = json.loads(Path("kept/manifest.json").read_text())
    assert manifest["sha256"]["withheld.csv"] == scanner.file_digest(Path("kept/withheld.csv"))
    assert Path("kept/withheld.csv").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("name", "save", "load"), [("t.xlsx", "to_excel", pd.read_excel), ("t.parquet", "to_parquet", pd.read_parquet)]
)
def test_plain_records_keep_their_format_and_their_units(name, save, load, cli):
    table = readings(200).drop(columns="time").assign(person=np.arange(200) % 50)
    getattr(table, save)(name, index=False)
    assert cli("holdback", name, "--unit", "person", "--out", "kept").exit_code == 0
    public, withheld = (load(f"kept/{part}{Path(name).suffix}") for part in ("publish", "withheld"))
    assert (len(public), len(withheld), set(public.person) & set(withheld.person)) == (160, 40, set())
    arguments = {"settings": {"data.key_length": 2}, "probes": ["membership.loss"]}
    assert (
        scanner.scan("kept/recipe.toml", target=lambda keys: keys[:, :1], **arguments).results[0].sizes["suspects"]
        == 160
    )


def test_two_draws_differ_and_none_is_overwritten_or_changed_unnoticed(published, cli):
    for folder in ("one", "two"):
        cli("holdback", "series.csv", "--window", 12, "--out", folder)
    assert Path("one/withheld.csv").read_text() != Path("two/withheld.csv").read_text()
    assert cli("holdback", "series.csv", "--window", 12, "--out", "kept").exit_code == 2
    published[1:].to_csv("kept/publish.csv", index=False)
    assert "it has changed" in cli(*SCAN, "--set", "target.architecture=quick").output


def test_two_stretches_of_one_series_prove_nothing():
    series = readings(4800)
    groups = {"suspects": series[:2400], "non_members": series[2400:]}
    settings = {"data.window": 12, "data.key_length": 6}
    report = scanner.scan(
        target=vendor(*windows(series[:2400])), **groups, settings=settings, probes=["membership.loss"]
    )
    assert report.verdict == "inconclusive"
    assert "only 1 independent unit" in " ".join(report.results[0].reasons)


def loss_scan(target, **arguments):
    settings = {"data.window": 12, "data.key_length": 6} | arguments.pop("settings", {})
    return scanner.scan(target=target, settings=settings, probes=["membership.loss"], **arguments)


def test_a_group_with_more_gaps_is_not_taken_for_training_data():
    def stretches(seed, length, count):
        frame = readings((length + 3) * count, seed)
        return frame[frame.index % (length + 3) < length]

    def last_row_again(keys):
        return keys.reshape(-1, 6, 3)[:, [-1] * 6]

    for seed in range(4):
        report = loss_scan(last_row_again, suspects=stretches(seed, 30, 150), non_members=stretches(seed + 9, 120, 40))
        assert report.results[0].p_value > 0.01


def test_swapped_groups_are_noticed_at_any_offset(published):
    model = vendor(*windows(pd.read_csv("kept/withheld.csv"), offset=3))
    report = loss_scan(model, recipe="kept/recipe.toml")
    assert (report.verdict, "swapped" in report.summary) == ("inconclusive", True)


def test_a_dip_at_the_vendors_offset_is_not_taken_for_swapped_groups_at_the_others(published):
    (result,) = loss_scan(vendor(*windows(published, offset=3)), recipe="kept/recipe.toml").results
    assert (result.verdict, result.trustworthy) == ("leak", True)


def test_an_offset_counts_from_the_start_of_each_machine(cli):
    machines = [readings(37, seed).assign(machine=seed) for seed in range(60)]
    pd.concat(machines).to_csv("all.csv", index=False)
    cli("holdback", "all.csv", "--window", 12, "--unit", "machine", "--share", 0.5, "--out", "kept")
    cuts = [windows(own) for _, own in pd.read_csv("kept/publish.csv").groupby("machine")]
    model = vendor(*map(np.concatenate, zip(*cuts, strict=True)))
    assert loss_scan(model, recipe="kept/recipe.toml", settings={"data.offset": 0}).verdict == "leak"


def test_no_withheld_value_stays_in_a_parquet_files_dictionary(cli):
    names = pd.Categorical([f"patient-{n:02}" for n in range(40)])
    pd.DataFrame({"who": names, "pulse": range(40)}).to_parquet("t.parquet")
    cli("holdback", "t.parquet", "--out", "kept")
    assert len(pd.read_parquet("kept/publish.parquet").who.astype("category").cat.categories) == 32


def test_a_file_that_a_scan_would_refuse_is_refused_before_it_is_sealed(cli):
    frame = readings(1000).astype({"load": object})
    frame.loc[500, "load"] = "ERR"
    frame.to_csv("series.csv", index=False)
    done = cli("holdback", "series.csv", "--window", 10, "--out", "kept")
    assert (done.exit_code, '"ERR" in row 502' in done.output, list(Path().glob("kept/*"))) == (2, True, [])


def test_a_full_disk_is_named_and_leaves_no_part_of_a_folder_behind(cli, monkeypatch):
    def full(source, destination):
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("essays").mkdir()
    for number in range(10):
        Path(f"essays/{number}.txt").write_text(f"Essay {number}.")
    monkeypatch.setattr("shutil.copyfile", full)
    done = cli("holdback", "essays", "--out", "kept")
    assert ("the disk is full" in done.output, list(Path("kept").iterdir())) == (True, [])


def test_a_series_is_not_quietly_divided_in_another_way_than_was_meant(cli, caplog):
    readings(200).assign(machine=np.arange(200) // 20).to_csv("series.csv", index=False)
    for options in (["--block", 4], ["--time", "time"], ["--window", 2, "--block", 4, "--unit", "machine"]):
        assert cli("holdback", "series.csv", *options, "--out", "kept").exit_code == 2
    assert cli("holdback", "series.csv", "--out", "kept").exit_code == 0
    assert "For a series, give --window" in caplog.text


def test_a_row_of_totals_is_not_published(cli):
    Path("t.csv").write_text("who,pay\n" + "".join(f"p{n},{n}\n" for n in range(40)) + "Total,780\n")
    assert cli("holdback", "t.csv", "--out", "kept").exit_code == 0
    assert pd.read_csv("kept/publish.csv").who.str.fullmatch(r"p\d+").tolist() == [True] * 32


def test_a_parquet_files_numbered_index_stays_with_its_rows(cli):
    pd.DataFrame({"pulse": range(40)}, pd.RangeIndex(100, 140, name="patient")).to_parquet("t.parquet")
    cli("holdback", "t.parquet", "--out", "kept")
    published = pd.read_parquet("kept/publish.parquet")
    assert (published.index.name, (published.index - published.pulse).tolist()) == ("patient", [100] * 32)


def test_text_in_a_sheet_does_not_become_a_formula(cli):
    with pd.ExcelWriter("t.xlsx") as writer:
        pd.DataFrame({"note": "=1+1", "pulse": range(40)}).to_excel(writer, index=False)
        for cell in writer.sheets["Sheet1"]["A"]:
            cell.data_type = "s"
    cli("holdback", "t.xlsx", "--out", "kept")
    assert pd.read_excel("kept/publish.xlsx").note.tolist() == ["=1+1"] * 32


def test_two_spellings_of_a_units_number_are_withheld_together(cli):
    who = [spelling.format(n) for n in range(40) for spelling in ("{}", "{:03}")]
    pd.DataFrame({"who": who, "pulse": range(80)}).to_csv("t.csv", index=False)
    cli("holdback", "t.csv", "--unit", "who", "--out", "kept")
    assert pd.read_csv("kept/withheld.csv").who.value_counts().tolist() == [2] * 8


def test_a_series_is_halved_alike_for_a_target_that_the_scan_trains_and_for_its_file(published):
    groups = scanner.read_recipe("kept/recipe.toml", {"data.key_length": 6})
    groups["data"]["members"] = groups["data"].pop("suspects")
    targets = ({"kind": "generator", "architecture": "quick", "training": {"epochs": 1}}, vendor(*windows(published)))
    searched, certified = (
        scanner.scan(groups, target=target, probes=["membership.loss"], settings={"data.half": half}).to_frame()
        for half, target in enumerate(targets, start=1)
    )
    assert min(len(searched), len(certified)) > 100
    assert set(zip(searched.group, searched.row, strict=True)).isdisjoint(
        zip(certified.group, certified.row, strict=True)
    )
