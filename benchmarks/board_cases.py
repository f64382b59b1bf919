"""What `board.py` scans: a trained target of each kind, as files for the command line and as objects for Python."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import skops.io
import tomli_w
import torch
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

import scanner
from saved_predictions import predictions
from tables import adult_frame
from vendors import read_windows, thirds, train_vendor

GROUPS = ("members", "non_members", "population")
WORDS = 24


def save(groups, suffix, write):
    for name, group in groups.items():
        write(group, f"{name}{suffix}")
    return {name: f"{name}{suffix}" for name in groups}


def cut(records, size, population):
    return dict(zip(GROUPS, (records[:size], records[size : 2 * size], records[2 * size :][:population]), strict=True))


def estimator(model, label, data, size):
    groups = cut(adult_frame(data / "adult.data").sample(frac=1, random_state=0), size, 12_000)
    words = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    columns = make_column_transformer((words, make_column_selector(dtype_exclude="number")), remainder="passthrough")
    model = make_pipeline(columns, model).fit(groups["members"].drop(columns=label), groups["members"][label])
    skops.io.dump(model, "model.skops")
    files = save(groups, ".csv", lambda frame, path: frame.to_csv(path, index=False))
    return {"path": "model.skops"}, files | {"label": label}, {"target": model, **groups}


def classifier(data, size):
    return estimator(RandomForestClassifier(50, random_state=0), "income", data, size)


def regressor(data, size):
    target, *groups = estimator(HistGradientBoostingRegressor(random_state=0), "hours-per-week", data, size)
    return target | {"kind": "regressor"}, *groups


def outputs(data, size):
    groups = dict(zip(GROUPS, predictions(2 * size), strict=False))
    return {"kind": "outputs"}, save(groups, ".csv", lambda frame, path: frame.to_csv(path, index=False)), groups


def generator(data, size):
    parts = thirds(*read_windows(data / "powerconsumption.csv", 30), seed=0)
    groups = {name: (keys[:size], values[:size]) for name, (keys, values) in zip(GROUPS, parts, strict=True)}
    groups["population"] = parts[2]
    model = train_vendor(*groups["members"], epochs=300)
    example, batch = (torch.tensor(parts[0][0][:2]).float(),), ({0: torch.export.Dim("batch")},)
    torch.export.save(torch.export.export(model, example, dynamic_shapes=batch), "model.pt2")
    files = save(groups, ".npz", lambda pair, path: np.savez(path, keys=pair[0], values=pair[1]))
    return {"path": "model.pt2"}, files, {"target": model, **groups}


def trained(target, files):
    model = scanner.train({"target": target, "data": files})
    scanner.save_model(model, path := Path(f"model{model.suffix}"))
    return target | {"path": str(path)}


def visual_prompt(data, size):
    with np.load(data / "cifar10.npz") as file:
        images, labels = file["images"], file["labels"]
    groups = {name: (images[rows], labels[rows]) for name, rows in cut(np.arange(len(labels)), size, 2 * size).items()}
    files = save(groups, ".npz", lambda pair, path: np.savez(path, images=pair[0], labels=pair[1]))
    training = {"epochs": 3, "optimizer": "adam", "batch_size": 64, "warmup_steps": 0}
    target = {"kind": "visual-prompt", "backbone": "rn18", "image_size": 64, "prompt_size": 10, "training": training}
    return trained(target, files), files, groups


def text(kind, data, size):
    lines = (data / "state_of_the_union.jsonl").read_text(encoding="utf-8").splitlines()
    texts = [" ".join(words[:WORDS]) for line in lines if len(words := json.loads(line)["text"].split()) >= WORDS]
    groups = cut(pd.DataFrame({"text": texts}), size, 2 * size)
    files = save(groups, ".jsonl", lambda frame, path: frame.to_json(path, orient="records", lines=True))
    return trained({"kind": kind, "base": "EleutherAI/pythia-14m", "training": {"epochs": 1}}, files), files, groups


def language_model(data, size):
    return text("language-model", data, size)


def soft_prompt(data, size):
    return text("soft-prompt", data, size)


def fitting_probes(recipe, size, *, dear):
    """Where a model is dear to train, the fleets are the smallest that run."""
    few = {"shadows": 4, "held_out": 4} if dear else {}
    options = {
        "property": {"properties": {"size": [size // 8, size // 4]}, **few},
        "cap.text": {"searches": 1, "steps": 2},
    }
    options |= {name: {"references": 2} for name in ("membership.rmia", "membership.lira") if dear}
    for spec in scanner.plugins().all(scanner.ProbeSpec):
        probe = {"kind": spec.name, **options.get(spec.name, {})}
        try:
            scanner.check(recipe | {"probes": [probe]}, trust_code=True)
        except scanner.InputError as error:
            if "which the target does not give" not in str(error):
                raise
        else:
            yield probe


def prepare(kind, data, size):
    """Writes recipe.toml and arguments.pkl, with all that they name, into the current folder."""
    target, files, in_memory = globals()[kind.replace("-", "_")](data, size)
    recipe = {"target": target, "data": files}
    recipe["probes"] = list(fitting_probes(recipe, size, dear="training" in target))
    Path("arguments.pkl").write_bytes(pickle.dumps(in_memory))
    Path("recipe.toml").write_text(tomli_w.dumps(recipe))
