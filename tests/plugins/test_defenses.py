import json
import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import skops.io
from sklearn.naive_bayes import GaussianNB

import scanner
from models import digit_groups
from scanner import Estimate, Limit
from scanner.testing import ToyClassifier, ToyOptions, fitted, toy_records
from scanner_plugins.defenses.search import margin

GROUP = "group == 'a'"
TRAINED = []


@dataclass(frozen=True, eq=False)
class Counted(ToyClassifier):
    def train(self, records, jobs):
        TRAINED.extend(len(job.rows) for job in jobs)
        return super().train(records, jobs)


@pytest.fixture
def groups():
    TRAINED.clear()
    records = toy_records(600)
    return {"target": Counted(options=ToyOptions(epochs=30)), "members": records[:300], "non_members": records[300:]}


@pytest.fixture
def audit(tmp_path):
    """A recipe beside its data, for a model that leaks."""
    (folder := tmp_path / "audit").mkdir()
    records = toy_records(3400)
    for name, part in {"in": records[:1000], "out": records[1000:]}.items():
        np.savez(folder / name, inputs=part.inputs.astype(np.float32), labels=part.labels, **part.attributes)
    (folder / "audit.toml").write_text(
        'probes = [{kind = "membership.loss"}]\ntarget = {kind = "toy", epochs = 100}\n'
        'data = {members = "in.npz", non_members = "out.npz"}\n'
        "gate = {max_auc = 0.6, max_tpr_at_1pct_fpr = 0.08, min_utility = 0.45}\n"
    )
    return folder / "audit.toml"


def test_a_strangers_probe_runs_as_both_attackers_and_only_the_adaptive_ones_siblings_are_noisy(groups, register):
    spreads = []

    def probe(context, options):
        spreads.append([one.released["weights"].std() for one in (context.target, context.siblings(1)[0].model)])
        return scanner.Evidence(-context.target.loss(context.records))

    register(scanner.ProbeSpec, "mine", probe, siblings=lambda options: 1)
    result = scanner.scan(**groups, probes=["mine"], defense={"kind": "gaussian-noise", "sigma": 5}).results[0]
    assert [finding.attacker for finding in result.findings] == ["naive", "adaptive"]
    assert spreads == [pytest.approx(expected, abs=0.5) for expected in ([5, 0], [5, 5])]
    assert result.utility.value < 0.4 < result.undefended_utility.value
    assert result.trustworthy, "it is the undefended target that must beat a constant"


def test_five_noise_levels_train_no_more_shadows_than_one(groups):
    probes = ["membership.metric", {"kind": "membership.rmia", "references": 4}]
    sweep = {"sweep": {"defense.sigma": [0.05, 0.1, 0.2, 0.5, 3]}}
    report = scanner.scan(**groups, probes=probes, defense="gaussian-noise", settings=sweep)
    assert len(TRAINED) == 1 + 4
    aucs = [point.findings["membership.rmia (online, adaptive)"]["auc"].value for point in report.points]
    assert aucs[0] > 0.65 > 0.58 > aucs[-1]
    assert report.correlations["membership.rmia (online)"].value > 0.5


def test_a_defended_file_is_not_defended_twice(groups):
    groups["target"] = fitted(groups["target"], groups["members"])
    plain = scanner.scan(**groups, probes=["membership.loss"]).results[0]
    applied = scanner.scan(**groups, probes=["membership.loss"], defense={"kind": "gaussian-noise", "applied": True})
    assert applied.results[0].findings[0].metrics == plain.findings[0].metrics


def test_the_two_halves_share_no_record_and_cover_each_group(groups):
    halves = [scanner.scan(**groups, probes=["membership.loss"], settings={"data.half": n}).to_frame() for n in (1, 2)]
    seen = [set(zip(half.group, half.row, strict=True)) for half in halves]
    assert (len(seen[0]), len(seen[0] | seen[1]), (halves[0].group == "members").sum()) == (300, 600, 150)


def test_rebalance_hides_a_share_that_noise_does_not():
    probe = {"kind": "property", "shadows": 16, "held_out": 48, "properties": {"size": 500, GROUP: [0.3, 0.7]}}
    study = {"target": Counted(options=ToyOptions(epochs=10)), "population": toy_records(12000), "probes": [probe]}
    assert scanner.scan(**study, defense={"kind": "gaussian-noise", "sigma": 0.02}).verdict == "leak"
    TRAINED.clear()
    report = scanner.scan(**study, defense={"kind": "rebalance", "size": 300, "mix": {GROUP: 0.5}})
    assert TRAINED == [300] * (16 + 48)
    assert all(found.p_value > 0.01 for found in report.results[0].findings)
    with pytest.raises(scanner.InputError, match=r"needs 200 records .* there are 150 .* Lower defense.size to 300"):
        scanner.scan(**study, defense={"kind": "rebalance", "size": 400, "mix": {GROUP: 0.5}})


def test_a_defence_that_does_not_fit_or_that_breaks_is_named(guilty, groups, register):
    with pytest.raises(scanner.InputError, match="needs parameters that are handed to users"):
        scanner.scan(**guilty, defense="gaussian-noise")
    register(scanner.DefenseSpec, "lossy", lambda options: type("Lossy", (), {"release": lambda *_: {}})())
    with pytest.raises(Exception, match=r'defense "lossy" of the-test-plugin failed.*names and shapes'):
        scanner.scan(**groups, defense="lossy")


def test_defend_writes_a_file_that_passes_its_own_recipe_wherever_the_folder_moves(audit, cli, tmp_path):
    assert cli("defend", audit, "--out", "audit/release").exit_code == 0
    folder = (tmp_path / "audit").rename(tmp_path / "moved") / "release"
    gating, report = (
        tomllib.loads((folder / "recipe.toml").read_text()),
        json.loads((folder / "report.json").read_text()),
    )
    assert gating["defense"] == {"kind": "gaussian-noise", "sigma": report["tradeoff"]["chosen"], "applied": True}
    again = scanner.scan(folder / "recipe.toml")
    assert (again.exit_code, again.results[0].utility.value) == (0, report["results"][0]["utility"]["value"])
    assert scanner.rescore(folder).tradeoff.model_dump(mode="json") == report["tradeoff"]
    assert cli("defend", tmp_path / "moved/audit.toml", "--out", folder).exit_code == 2


def test_two_releases_with_one_seed_have_different_noise_of_the_stated_size(audit):
    clean = scanner.release(audit).released["weights"]
    settings = {"defense": {"kind": "gaussian-noise", "sigma": 0.3}}
    first, second = (scanner.release(audit, settings=settings).released["weights"] - clean for _ in "ab")
    assert (first.std(), np.corrcoef(first.ravel(), second.ravel())[0, 1]) == pytest.approx((0.3, 0), abs=0.25)
    assert first.std() == pytest.approx(0.3, rel=0.2)


@pytest.mark.parametrize(
    ("settings", "code"), [(["gate.min_utility=0.95"], 1), (['data.non_members={path="out.npz", rows="0:120"}'], 3)]
)
def test_defend_writes_no_file_if_the_floor_cannot_be_met_or_the_records_are_too_few(audit, cli, settings, code):
    result = cli("defend", audit, "--out", "release", *(part for own in settings for part in ("--set", own)))
    assert result.exit_code == code
    assert "NOT DEFENDED" in result.stdout
    assert not [*Path().glob("release/defended*"), *Path().glob("release/*.toml"), *Path().glob(".uncertified*")]
    assert len(json.loads(Path("release/report.json").read_text())["tradeoff"]["levels"]) > 3


def test_defend_rules_a_defence_out_only_by_whole_intervals(audit, cli):
    clean = scanner.scan(audit, settings={"data.half": 1}).results[0].utility
    gate = f"gate={{max_tpr_at_1pct_fpr=1, max_auc=1, min_utility={(clean.value + clean.high) / 2}}}"
    result = cli("defend", audit, "--out", "release", "--set", gate)
    levels = json.loads(Path("release/report.json").read_text())["tradeoff"]["levels"][1:]
    assert max(level["margin"] for level in levels) < -1, "at every strength, some estimate misses its limit"
    assert (result.exit_code, "undecided" in {level["status"] for level in levels}) == (3, True)


def test_defend_exits_1_and_writes_no_prompt_where_noise_cannot_meet_the_limits(cli):
    for name, (images, labels) in zip(("in", "out"), digit_groups(20, 60, images=True), strict=True):
        np.savez(name, images=images, labels=labels)
    Path("audit.toml").write_text(
        'probes = [{kind = "membership.loss"}]\ndata = {members = "in.npz", non_members = "out.npz"}\n'
        f"target = '{Path(__file__).parents[1] / 'stored/prompt-1.safetensors'}'\ngate = {{min_utility = 0.95}}\n"
    )
    result = cli("defend", "audit.toml", "--out", "release")
    assert (result.exit_code, list(Path().glob("release/defended*"))) == (1, []), result.output


@pytest.mark.parametrize(
    ("fault", "code", "words"),
    [(lambda context: 1 / 0, 4, "a part of the scan failed"), (lambda context: context.doubt("Odd."), 3, "relied on")],
)
def test_defend_does_not_blame_the_records_for_another_fault(fault, code, words, audit, cli, register, caplog):
    clean = scanner.release(audit).released["weights"]

    def probe(context, options):
        if not np.array_equal(context.target.released["weights"], clean):
            fault(context)
        return scanner.Evidence(-context.target.loss(context.records))

    register(scanner.ProbeSpec, "fragile", probe)
    result = cli("defend", audit, "--out", "release", '--set=probes=[{kind="fragile"}]', "--set=defense.sigma=9")
    assert (result.exit_code, list(Path().glob("release/defended*"))) == (code, [])
    assert words in json.loads(Path("release/report.json").read_text())["tradeoff"]["summary"]
    assert "defense.sigma is set aside" in caplog.text


def test_defend_retrains_for_a_defence_that_acts_in_training(audit, cli):
    scanner.save_model(fitted(ToyClassifier(), toy_records(3400)[:1000]), audit.with_name("leaky.npz"))
    defense = 'defense={kind="rebalance", size=200, mix={"group == a"=0.5}}'
    result = cli(
        "defend",
        audit,
        "--out",
        "release",
        "--set",
        defense,
        "--set",
        "target.path=leaky.npz",
        "--set",
        "gate.max_auc=0.62",
        "--set",
        "gate.max_tpr_at_1pct_fpr=0.15",
    )
    assert result.exit_code == 0, result.output
    report = scanner.scan("release/recipe.toml")
    clean = scanner.scan(audit, settings={"target.path": "leaky.npz", "data.half": 2})
    assert 0.6 < report.results[0].utility.value < clean.results[0].utility.low


@pytest.mark.parametrize(
    ("key", "limit", "expected"), [("max_auc", 0.66, 1), ("max_auc", 0.6, -1), ("min_utility", 0.58, 0)]
)
def test_a_margin_counts_half_widths_beyond_the_intervals_end(key, limit, expected):
    estimate = Estimate(value=0.6, low=0.58, high=0.63)
    assert margin(Limit(key=key, limit=limit, status="passed", detail="", estimate=estimate)) == pytest.approx(expected)


def test_defend_writes_a_rebalanced_estimator_in_the_format_that_it_came_in(audit, cli):
    with np.load(audit.with_name("in.npz")) as members:
        model = GaussianNB().fit(members["inputs"], members["labels"])
    skops.io.dump(model, audit.with_name("model.skops"))
    defense = 'defense={kind="rebalance", size=200, mix={"group == a"=0.5}}'
    settings = [defense, "target=model.skops", "gate={max_auc=0.7, max_tpr_at_1pct_fpr=0.3, min_utility=0.4}"]
    result = cli("defend", audit, "--out", "release", *(f"--set={setting}" for setting in settings))
    assert result.exit_code == 0, result.output
    defended = skops.io.load("release/defended.skops")
    assert (defended.class_count_.sum(), defended.classes_.tolist()) == (200, [0, 1, 2, 3])


def test_a_recipe_for_a_defended_file_neither_trains_an_undefended_one_nor_takes_another_file(audit):
    clean, defense = scanner.train(audit), {"kind": "gaussian-noise", "sigma": 5, "applied": True, "sha256": "0" * 64}
    scanner.save_model(clean, audit.with_name("clean.npz"))
    settings = {"defense": defense, "target.path": "clean.npz"}
    assert scanner.train(audit, settings=settings).released["weights"].std() > 4
    with pytest.raises(scanner.InputError, match="not the file that was defended"):
        scanner.scan(audit, settings=settings)


def test_shadows_that_rebalance_would_refuse_are_found_before_any_training(groups):
    fewest = int(np.unique(groups["members"].attributes["group"], return_counts=True)[1].min())
    defense = {"kind": "rebalance", "size": 2 * fewest, "mix": {GROUP: 0.5}}
    groups["members"] = groups["members"][: 2 * fewest + 20]
    with pytest.raises(scanner.InputError, match="shadow model's records"):
        scanner.scan(**groups, probes=["membership.lira"], defense=defense)
    assert not TRAINED


def test_a_sweep_of_three_keys_with_both_kinds_of_finding_is_drawn_and_markup_stays_text():
    records = toy_records(1600)
    records = records.but(attributes={"<i>": records.attributes["group"]})
    study = {"kind": "property", "shadows": 4, "held_out": 4, "properties": {"'<i>' == a": [0.3, 0.7]}}
    groups = {"members": records[:100], "non_members": records[100:200], "population": records[200:]}
    arguments = {"target": Counted(options=ToyOptions(epochs=10)), "probes": ["membership.loss", study], **groups}
    sweep = {"defense.sigma": [0.01, 0.1], "defense.draw": [0], "alpha": [0.01], "repeats": 2}
    for out, settings in {"one": {}, "many": {"sweep": sweep}}.items():
        report = scanner.scan(**arguments, defense="gaussian-noise", settings=settings, out=out)
        assert not report.results[0].errors
        page = Path(out, "report.html").read_text()
        assert ("&lt;i&gt;" in page, "'<i>'" in page) == (True, False)
