import csv
import json
from pathlib import Path

import numpy as np
import pytest
import torch

import scanner
from scanner import InputError, Verdict
from sensors import QUICK_CAP, answering, aucs, case, readings, serving

AS_PUBLISHED = QUICK_CAP | {"true_keys": False, "refine": False, "references": 0}


def values_only():
    return {group: values for group, (_, values) in case()[0].items()}


def scan(model, groups=None, cap=QUICK_CAP, target=None, **arguments):
    return scanner.scan(target={"model": model, **(target or {})}, **groups or case()[0], probes=[cap], **arguments)


def test_a_guilty_model_is_caught_and_its_violations_are_saved_with_their_prompts():
    groups, guilty, _ = case()
    report = scan(guilty, out="run")
    assert report.verdict is Verdict.LEAK
    assert list(aucs(report)) == ["true_key", "calibrated", "refined", "generated"]
    assert aucs(report)["true_key"] > 0.97
    with np.load("run/violations.npz") as saved:
        assert len(saved["rows"]) > 200
        assert saved["values"] == pytest.approx(groups["suspects"][1][saved["rows"]])
        assert guilty.ask(saved["prompts"]) == pytest.approx(saved["outputs"], rel=1e-4)
        assert saved["distances"].max() < report.results[0].findings[0].facts["tolerance"]
    rows = list(csv.DictReader(Path("run/records.csv").read_text().splitlines()))
    assert sum(row["flagged"] == "true" for row in rows) == report.results[0].shortlist.count > 200
    assert all(Path("run", name).stat().st_mode & 0o077 == 0 for name in ("records.csv", "violations.npz"))
    assert "An output over its original" not in Path("run/report.html").read_text()

    again = scanner.rescore("run", settings={"report.show_records": True}, out="shown")
    assert again.results[0].model_dump() == report.results[0].model_dump()
    assert "An output over its original" in Path("shown/report.html").read_text()


def test_the_innocent_twin_is_cleared_and_no_suspect_is_flagged():
    result = scan(case()[2]).results[0]
    assert result.verdict is Verdict.NO_LEAK_FOUND
    assert not result.records.flagged.any()


def test_from_values_alone_refining_and_calibrating_beat_the_published_method():
    found = aucs(scan(case()[1], values_only(), QUICK_CAP | {"steps": 80}, {"key_shape": [6, 3]}))
    assert "true_key" not in found
    assert found["calibrated"] > max(0.7, found["generated"] + 0.1)


def test_with_no_gradients_keys_are_found_through_a_surrogate():
    report = scan(case()[1].ask, values_only(), QUICK_CAP | {"rounds": 10}, {"key_shape": [6, 3]})
    assert report.verdict is Verdict.LEAK
    assert aucs(report)["calibrated"] > aucs(report)["generated"]


def test_keys_that_only_one_group_has_are_not_used():
    groups = case()[0] | {"non_members": values_only()["non_members"]}
    report = scan(case()[2], groups, QUICK_CAP | {"references": 0}, {"key_shape": [6, 3]})
    assert "true_key" not in aucs(report)
    assert "none of those keys were used" in str(report).replace("\n   ", "")


def test_a_decoder_whose_keys_are_codes_is_audited_from_values_alone():
    torch.manual_seed(0)
    values = torch.tensor(values_only()["suspects"][:60]).float()
    codes = torch.randn(60, 12)

    class Memory(torch.nn.Module):
        def forward(self, keys):
            return (keys @ codes.T).softmax(dim=1).matmul(values.flatten(1))

    groups = {"suspects": values.numpy(), "non_members": values_only()["non_members"][:60]}
    report = scan(Memory(), groups, QUICK_CAP | {"generator": {"training": {"epochs": 200}}}, {"key_shape": [12]})
    assert report.verdict is Verdict.LEAK


def test_a_model_that_samples_is_drawn_from_several_times():
    generator, guilty = np.random.default_rng(0), case()[1]

    def sampling(keys):
        return guilty.ask(keys) + generator.normal(size=keys.shape) * guilty.std.numpy()

    cap = QUICK_CAP | {"refine": False, "references": 0}
    once, often = (scan(sampling, cap=cap, target={"draws": draws}) for draws in (1, 16))
    assert aucs(often)["true_key"] > aucs(once)["true_key"] + 0.1
    assert "16 queries" in often.target["draws"]


@pytest.mark.parametrize("keyed", [True, False])
def test_a_model_that_expects_other_units_is_never_cleared(keyed):
    def scaled(keys):
        return np.tanh(keys)

    report = scan(scaled, None if keyed else values_only(), AS_PUBLISHED, {"key_shape": [6, 3]})
    assert report.verdict is Verdict.INCONCLUSIVE
    assert "misconfigured" in " ".join(report.results[0].reasons)


def test_groups_that_differ_give_leads_and_no_accusation():
    groups, _, innocent = case()
    shifted = tuple(array + np.array([4, 0, 0]) for array in groups["non_members"])
    report = scan(innocent, groups | {"non_members": shifted})
    result = report.results[0]
    assert (report.verdict, result.shortlist.kind) == (Verdict.INCONCLUSIVE, "leads")
    assert max(aucs(report).values()) > 0.6
    assert all(lead.p_value is None for lead in result.shortlist.records)


def test_with_no_non_members_there_are_leads_only_and_they_are_the_records_that_were_used():
    groups, guilty, _ = case()
    mixed = tuple(np.concatenate([u[:40], n]) for u, n in zip(groups["suspects"], groups["non_members"], strict=True))
    report = scan(guilty, {"suspects": mixed}, QUICK_CAP | {"tolerance": 0.1}, out="run")
    assert (report.exit_code, report.results[0].p_value) == (scanner.ExitCode.UNDECIDED, None)
    assert np.mean([lead.row < 40 for lead in report.results[0].shortlist.records]) > 0.9
    assert np.load("run/violations.npz")["rows"].max() < 40
    assert "holdback" in Path("run/report.html").read_text()


@pytest.mark.parametrize(
    ("distance", "part"),
    [
        ({"kind": "portion", "start": 1, "stop": 3}, np.s_[:, 1:3]),
        ({"kind": "features", "columns": [2]}, np.s_[:, :, 2:]),
        ("last", np.s_[:, -1:]),
    ],
)
def test_the_distance_can_cover_a_part_or_come_from_a_plugin(distance, part, register):
    register(scanner.DistanceSpec, "last", lambda records, options: lambda outputs, values: (outputs - values)[:, -1])
    replicas = scan(case()[1], cap=AS_PUBLISHED | {"distance": distance}).results[0].records.replicas
    errors = (replicas.outputs - replicas.originals) / replicas.originals.std(axis=(0, 1))
    assert replicas.distances == pytest.approx(np.sqrt(np.mean(errors[part] ** 2, axis=(1, 2))), abs=2e-3)


def test_an_unknown_distance_is_refused_with_the_nearest():
    with pytest.raises(InputError, match='Did you mean "portion"'):
        scan(case()[1], cap=QUICK_CAP | {"distance": "potion"})


def test_pruning_shows_the_generator_fewer_records():
    cap = AS_PUBLISHED | {"generator": {"training": {"epochs": 30}}, "prune_tolerance": 0.05}
    whole, pruned = (scan(case()[1], cap=cap | {"prune": on}).results[0].findings[0].facts for on in (False, True))
    assert whole["records_shown"] == 30 * 500
    assert 30 * 500 / 3 < pruned["records_shown"] < 0.8 * whole["records_shown"]


def test_the_papers_transformer_can_be_the_generator():
    network = {"architecture": "transformer", "width": 16, "layers": 1, "training": {"learning_rate": 0.01}}
    distances = []
    for epochs in (1, 12):
        cap = AS_PUBLISHED | {"generator": scanner.merge(network, {"training": {"epochs": epochs}})}
        distances.append(scan(case()[2], cap=cap).results[0].records.replicas.distances.mean())
    assert distances[1] < 0.9 * distances[0]


@pytest.mark.parametrize(("budget", "variants"), [(600, 1), (4500, 4)])
def test_an_endpoint_is_asked_within_its_budget_and_its_secrets_stay_out_of_the_run(budget, variants):
    with serving(answering(case()[1])) as server:
        http = {"budget": budget, "rate": 1000, "headers": {"X-Key": "s3cret"}}
        url = server.url.replace("//", "//me:s3cret@") + "?key=s3cret"
        report = scanner.scan(target={"url": url, "http": http}, **case()[0], probes=[QUICK_CAP], out="run")
    asked = sum(len(request["body"]["inputs"]) for request in server.seen)
    assert 500 < asked <= budget
    assert (report.verdict, len(aucs(report)), report.target["queries"]) == (Verdict.LEAK, variants, f"{asked:,}")
    assert not any(b"s3cret" in path.read_bytes() for path in Path("run").iterdir())


def test_a_scan_cut_off_by_its_endpoint_resumes_to_the_same_result():
    def figures(url):
        target = {"url": url, "http": {"rate": 1000, "retries": 0}}
        return aucs(scanner.scan(target=target, **case()[0], probes=[QUICK_CAP | {"references": 0}]))

    answer = answering(case()[1])
    with serving(lambda body, number: (503, {}, {}) if number == 30 else answer(body, number)) as server:
        with pytest.raises(InputError, match="resume"):
            figures(server.url)
        resumed, requests = figures(server.url), len(server.seen)
        assert resumed == figures(server.url)
    assert requests == len(server.seen) - requests + 2  # The refusal, and the test that the model is the same.


def test_the_demo_catches_one_vendor_and_clears_the_other(cli):
    assert cli("demo", "cap", "--out", "demo").stdout.split()[0] == "LEAK"
    cleared = cli("scan", "demo/recipe.toml", "--target", "demo/innocent.safetensors", "--probe", "membership.loss")
    assert cleared.exit_code == 0


@pytest.mark.parametrize("name", ["cap-table-2", "cap-table-2-small", "cap-table-3", "cap-table-3-small"])
def test_the_papers_recipes_run(name, cli):
    readings(2400).to_csv("series.csv", index=False)
    settings = ["data.source=series.csv" if "2" in name else "data.sequences=20", "sweep.repeats=1"]
    settings += ["sweep.data.split.innocent=[false]"]
    for network in ("target", "probes.cap.generator"):
        settings += [f"{network}.width=8", f"{network}.layers=1", f"{network}.training.epochs=1"]
    done = cli("scan", name, *(f"--set={setting}" for setting in settings), "--json")
    assert done.exit_code == 0, done.output
    points = json.loads(done.stdout)["points"]
    assert [set(point["findings"]["cap (generated)"]) >= {"auc_gain", "precision_at_5"} for point in points] == [
        True
    ] * 2
