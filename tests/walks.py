"""For each page of the docs: the files that its reader has, and what following the page must give.

`follow` runs the page's examples in order, and returns each command's result and each Python block's `report`.
"""

import json
import os
import shutil
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import onnx
import pandas as pd
import skops.io
import timm
import torch
import yaml
from click.testing import CliRunner
from PIL import Image
from sklearn.tree import DecisionTreeClassifier
from torch.nn.functional import interpolate, one_hot

import scanner
from models import digit_groups
from pages import ROOT, examples
from people import pair, people, pipeline
from prompts import digit_records, small_prompt
from scanner import testing
from scanner.cli import root
from sensors import case, readings, serving, windows
from words import as_records, texts, tiny_gpt, untuned, write_lines

WALKS = {}
LOSS_ONLY = """--set 'probes=[{kind="membership.loss"}]'"""
SEEDED = "--seed 0"
"""So that a vendor can train on what `holdback` will publish, before the page runs."""


def walk(page):
    return lambda function: WALKS.setdefault(page, function)


def settings(*pairs):
    return " ".join(f"--set '{pair}'" for pair in pairs)


def verdict(done):
    return done.stdout.split()[0]


def result(run):
    return json.loads(Path(run, "report.json").read_text())["results"][0]


def save_image_folders(each):
    for group, (images, labels) in zip(("train", "test"), digit_groups(each, each, images=True), strict=True):
        for number, (image, label) in enumerate(zip(images, labels, strict=True)):
            Path(group, str(label)).mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(f"{group}/{label}/{number}.png")


def save_bahng_checkpoint():
    shapes = dict.fromkeys(("pad_up", "pad_down"), (4, 32)) | dict.fromkeys(("pad_left", "pad_right"), (24, 4))
    torch.save(
        {"state_dict": {name: torch.zeros(1, 3, *shape) for name, shape in shapes.items()}}, "model_best.pth.tar"
    )


def published(*arguments):
    assert CliRunner().invoke(root, ["holdback", *arguments, "--out=rehearsal", *SEEDED.split()]).exit_code == 0
    (path,) = Path("rehearsal").glob("publish.*")
    path = path.rename(path.name)
    shutil.rmtree("rehearsal")
    return path


def save_readings_and_a_guilty_forecaster(rows):
    """It answers with the value of the nearest published key."""
    readings(rows).to_csv("readings.csv", index=False)
    keys, values = windows(pd.read_csv(published("readings.csv", "--window=12")))
    mean, spread = keys.mean(axis=(0, 1)), keys.std(axis=(0, 1))
    known = ((keys - mean) / spread).reshape(len(keys), -1)
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 20]>
        nearest (float[N, 6, 3] key) => (float[N, 6, 3] value) {
            centred = Sub(key, mean)
            scaled = Div(centred, spread)
            flat = Flatten(scaled)
            closeness = Gemm(flat, known, bias)
            nearest = ArgMax<axis = 1, keepdims = 0>(closeness)
            value = Gather(values, nearest)
        }""")
    weights = {"mean": mean, "spread": spread, "known": known.T, "bias": -(known**2).sum(axis=1) / 2, "values": values}
    model.graph.initializer.extend(onnx.numpy_helper.from_array(np.float32(w), name) for name, w in weights.items())
    onnx.save(model, "model.onnx")


def save_language_models(members):
    shutil.copytree(tiny_gpt(), "base")
    testing.fitted(untuned(as_records(members), epochs=20), as_records(members)).save(Path("tuned"))


def save_toy_groups(each):
    pool = testing.toy_records(2 * each)
    for name, records in {"non_members": pool[:each], "members": pool[each:]}.items():
        np.savez(f"{name}.npz", inputs=records.inputs, labels=records.y)


@walk("README.md")
def readme(follow):
    save_image_folders(40)
    testing.fitted(small_prompt(records := digit_records(40)), records).save(Path("prompt.safetensors"))
    save_toy_groups(300)
    data = 'data = {members = "members.npz", non_members = "non_members.npz"}'
    Path("audit.toml").write_text(f'target = {{kind = "toy", epochs = 30}}\n{data}')
    save_readings_and_a_guilty_forecaster(2400)
    train, test = digit_groups(60, 60)
    own = dict(zip(("X_train", "y_train", "X_test", "y_test"), (*train, *test), strict=True))
    model = DecisionTreeClassifier(random_state=0).fit(*train)
    *_, forecaster, report = follow({"scan": LOSS_ONLY, "defend": LOSS_ONLY, "holdback": SEEDED}, model=model, **own)
    assert (verdict(forecaster), report.verdict) == ("LEAK", "leak")
    assert Path("release/report.html").exists()


@walk("releasing-a-prompt.md")
def releasing_a_prompt(follow):
    """The backbone is a small random one whose last layer knows the members by heart."""
    save_image_folders(160)
    save_bahng_checkpoint()
    members = digit_records(160)
    torch.manual_seed(0)
    backbone = timm.create_model("test_resnet", num_classes=10).eval().requires_grad_(False)
    pixels = interpolate(torch.tensor(members.inputs).permute(0, 3, 1, 2) / 255, 32, mode="bilinear")
    features = backbone.forward_head(backbone.forward_features(pixels), pre_logits=True).double()
    weights = torch.linalg.pinv(features, rtol=1e-4) @ (10 * one_hot(torch.tensor(members.y)).double())
    backbone.fc.load_state_dict({"weight": weights.T, "bias": torch.zeros(10)})
    torch.save(backbone.state_dict(), "small.pth")
    keys = ("backbone=small.pth", "backbone_architecture=test_resnet", "resize=32", "mean=[0,0,0]", "std=[1,1,1]")
    small = f"{LOSS_ONLY} {settings(*(f'target.{key}' for key in keys))}"
    easy = settings("gate={max_auc=0.95, max_tpr_at_1pct_fpr=1, min_utility=0.2}")
    _, scan, _, again = follow({"scan audit": small, "defend": f"{small} {easy}"})
    assert (scan.exit_code, verdict(scan), verdict(again)) == (1, "LEAK", "LEAK")
    assert Path("release/defended.pth.tar").exists()


@walk("ci.md")
def gating(follow):
    train, test = people(800, 0), people(800, 1)

    def save(last):
        skops.io.dump(model := pipeline(train, last), "model.skops")
        for name, frame in {"train": train, "test": test}.items():
            frame.to_csv(f"{name}.csv", index=False)
            outputs = pd.DataFrame(model.predict_proba(pair(frame)[0]), columns=model.classes_)
            outputs.assign(income=frame.income).to_csv(f"{name}_predictions.csv", index=False)

    save(DecisionTreeClassifier(max_depth=3, random_state=0))
    assert [done.exit_code for done in follow({"scan --target": LOSS_ONLY})] == [0, 0, 0, 0, 1, 0]
    assert "privacy" in yaml.safe_load(*examples("ci.md", "yaml"))["jobs"]
    save(None)
    assert scanner.scan("gate.toml").exit_code == 1


@walk("was-my-data-used.md")
def was_my_data_used(follow):
    save_readings_and_a_guilty_forecaster(6000)
    lines = published(write_lines("articles.jsonl", texts(100))).read_text().splitlines()
    save_language_models([json.loads(line)["text"] for line in lines])
    quick = "--probe cap " + settings(
        *(f"probes.cap.{s}" for s in ("rounds=1", "references=2", "generator.training.epochs=1"))
    )
    *_, forecaster, language_model, too_late = follow({"holdback": SEEDED, "scan kept/": quick, "scan --target": quick})
    assert [verdict(done) for done in (forecaster, language_model, too_late)] == ["LEAK", "LEAK", "INCONCLUSIVE"]
    assert {"records.csv", "violations.npz"} <= {path.name for path in Path("readings-run").iterdir()}
    assert result("scanner-run")["shortlist"]["kind"] == "leads"


@walk("scanning.md")
def scanning(follow):
    groups = digit_groups(40, 40, 80, images=True)
    for name, (images, labels) in zip(("members", "non_members", "population"), groups, strict=True):
        np.savez(f"{name}.npz", images=images, labels=labels)
    target = '[target]\nkind = "visual-prompt"\nimage_size = 32\nprompt_size = 4\ntraining.epochs = 1\n'
    data = '[data]\nmembers = "members.npz"\nnon_members = "non_members.npz"\n'
    Path("recipe.toml").write_text(target + data + '[[probes]]\nkind = "membership.loss"\n')
    follow()
    assert Path("short-run/report.html").exists()

    Path("my-prompt.safetensors").rename("prompt.safetensors")
    for name, text in zip(("full.toml", "study.toml"), examples("scanning.md", "toml"), strict=True):
        Path(name).write_text(text)
    (full,) = scanner.scan("full.toml").results
    assert (len(full.findings), len(full.gate.limits)) == (4, 2)
    readings(2400).to_csv("series.csv", index=False)
    assert scanner.scan("study.toml", out="study").exit_code == 0
    assert Path("study/report.html").read_text().count("data.split.innocent = ") == 4 + 8


@walk("visual-prompts.md")
def checkpoints(follow):
    """Their prompts are untrained, and all are scanned on ResNet-18, so that no other backbone is fetched."""
    save_image_folders(40)
    save_bahng_checkpoint()
    frame = torch.ones(3, 32, 32)
    frame[:, 6:26, 6:26] = 0
    adam = {"optimizer_dict": {"state": {}, "param_groups": [{"initial_lr": 0.01, "betas": (0.9, 0.999)}]}}
    ilm_vp = {"visual_prompt_dict": {"program": frame, "mask": frame}, "mapping_sequence": torch.arange(10)}
    autovp = {"pretrained_model": "resnet18", "perturb_dict": {"delta": frame}, "resize_dict": {}, "outmap_dict": {}}
    mapping = {
        "mapping_method": "frequency_based_mapping",
        "output_mapping": [[n] for n in range(10)],
        "freq_check": True,
    }
    torch.save(ilm_vp | adam, "best.pth")
    torch.save(autovp | mapping | adam | {"init_scale": 1.5}, "CIFAR10_best.pth")
    follow({"scan": LOSS_ONLY, "scan --target model_best": settings("target.backbone=rn18")})
    assert [len(result(run)["findings"]) for run in Path().glob("scanner-run*")] == [1] * 3


@walk("classifiers.md")
def classifiers(follow):
    forest, module = follow()
    assert forest.verdict == "leak"
    assert [finding.probe for finding in module.results[0].findings] == ["membership.rmia"]


@walk("generators.md")
def endpoint(follow):
    """With the distance of the page on `cap`."""

    def respond(body, number):
        return {"predictions": [{"values": values} for values in case()[1].ask(body["instances"]).tolist()]}

    follow()
    Path("recipe.toml").write_text(examples("generators.md", "toml")[0] + examples("cap.md", "toml")[0])
    data = {"data.window": 12, "data.key_length": 6, "data.offset": 0}
    quick = {"probes.cap.references": 0, "probes.cap.rounds": 1}
    with serving(respond) as server, mock.patch.dict(os.environ, VENDOR_TOKEN="secret"):
        report = scanner.scan("recipe.toml", target=server.url, suspects=readings(240), settings=data | quick)
    assert report.results[0].shortlist.kind == "leads"
    assert server.seen[0]["headers"]["Authorization"] == "Bearer secret"


@walk("text.md")
def text(follow):
    write_lines("in.jsonl", members := texts(30, length=20))
    write_lines("out.jsonl", texts(30, 1, length=20))
    save_language_models(members)
    follow()
    Path("cap.toml").write_text(examples("text.md", "toml")[0])
    assert scanner.scan("cap.toml", settings={"probes.cap.text.steps": 2}).verdict == "leak"


@walk("cap.md")
def cap_paper(follow):
    readings(2400).to_csv("powerconsumption.csv", index=False)
    once = ("sweep.repeats=1", "sweep.data.split.innocent=[false]")
    brief = (f"{network}.training.epochs=1" for network in ("target", "probes.cap.generator"))
    *_, table_2, table_3 = follow({"scan": settings(*once, *brief), "scan cap-table-3": settings("data.sequences=20")})
    assert all("cap (generated)" in done.stdout for done in (table_2, table_3))


@walk("benchmarks.md")
def benchmarks(follow):
    """The recipes that it scans, on a few digits."""
    shutil.copytree(ROOT / "benchmarks", "benchmarks")
    ((images, labels),) = digit_groups(240, images=True)
    np.savez("benchmarks/cifar10.npz", images=images, labels=labels)
    save_image_folders(120)
    paths = sorted(map(str, Path().glob("t*/*/*.png")))
    gender, age = np.random.default_rng(0).choice(["male", "female"], 240), np.arange(240) % 60
    pd.DataFrame({"image": paths, "race": np.arange(240) // 120, "gender": gender, "age": age}).to_parquet(
        "utkface.parquet"
    )
    small = settings("target.image_size=32", "target.prompt_size=4", "target.training.epochs=1")
    groups = (
        f"data.{group}.rows={n * 40}:{n * 40 + 40}" for n, group in enumerate(("members", "non_members", "population"))
    )
    fleet = (
        "probes.property.shadows=4",
        "probes.property.held_out=4",
        "probes.property.properties.size=16",
        "defense.size=8",
    )
    shortened = {"scan benchmarks/cifar10": settings(*groups), "scan benchmarks/utkface": settings(*fleet)}
    *_, membership, properties = follow({"scan": small} | shortened)
    assert "membership.metric" in membership.stdout
    assert "adaptive" in properties.stdout


@walk("plugins.md")
def plugins(follow):
    save_toy_groups(150)
    follow()
    testing.check_probe("membership.margin")
    testing.check_defense("laplace-noise")
    with mock.patch.object(sys.modules["in_turn"], "execute", wraps=sys.modules["in_turn"].execute) as execute:
        report = scanner.scan("audit.toml", probes=["membership.metric"], settings={"executor": "in-turn"})
    assert (report.verdict, report.recipe["target"]) == ("leak", {"kind": "toy", "epochs": 300})
    assert sum(call.args[0].count for call in execute.call_args_list) > 0
