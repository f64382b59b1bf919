from pathlib import Path

import numpy as np
import pytest

import scanner
from models import figures


def write(path, text):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text)
    return Path(path)


def test_a_recipe_extends_one_elsewhere_whose_paths_keep_their_meaning(recipe):
    child = write("ci/strict.toml", 'extends = "../audit/audit.toml"\n[target]\nbandwidth = 30\n')
    probes = ["membership.loss"]
    expected = scanner.scan(recipe, probes=probes, settings={"target.bandwidth": 30})
    assert figures(scanner.scan(child, probes=probes)) == figures(expected)


def test_tables_merge_unless_the_new_one_is_another_thing(register):
    base = write(
        "base/base.toml",
        'target = {kind = "a", url = "https://host/x", size = 1}\ndefense = {kind = "noise", sigma = 1}\n'
        'data = {members = {path = "m", rows = "0:5"}, label = "base"}\nsweep = {seed = [1, 2]}\n',
    )
    register(scanner.RecipeSpec, "base-recipe", path=base.absolute())
    changes = {"target": {"path": "toy:1"}, "defense": {"kind": "other"}, "data": {"members": {"path": "toy:2"}}}
    assert scanner.read_recipe({"extends": ["base-recipe"], "sweep": {"repeats": 2}, **changes}, {}) == {
        "target": {"kind": "a", "size": 1, "path": "toy:1"},
        "defense": {"kind": "other"},
        "data": {"members": {"path": "toy:2"}, "label": "base"},
        "sweep": {"repeats": 2},
    }


def test_a_circle_or_a_misspelt_base_is_refused():
    write("a.toml", 'extends = "b.toml"')
    with pytest.raises(scanner.InputError, match=r'Did you mean "a\.toml"'):
        scanner.scan("a.toml")
    write("b.toml", 'extends = "a.toml"')
    with pytest.raises(scanner.InputError, match="extends itself"):
        scanner.scan("a.toml")


def test_a_recipe_that_only_names_a_target_registers_it(recipe, register, cli):
    register(scanner.RecipeSpec, "our-model", path=write("shared/m.toml", '[target]\nkind = "parzen"').absolute())
    groups = ["--members", "audit/in.npz", "--non-members", "audit/out.npz", "--probe", "membership.loss"]
    assert cli("scan", "our-model", *groups).exit_code == cli("scan", "--target", "our-model", *groups).exit_code == 1


def test_a_part_whose_extra_is_missing_says_what_to_install():
    spec = scanner.ProbeSpec(name="heavy", summary="", implementation="not_installed:probe", extra="big")
    with pytest.raises(scanner.InputError, match=r"needs not_installed.*pip install '\.\[big\]'"):
        spec.load()


def test_a_character_that_cannot_be_seen_is_named():
    Path("pasted.toml").write_text("seed\u00a0= 1", encoding="utf-8")
    with pytest.raises(scanner.InputError, match=r"line 1.*no-break space"):
        scanner.scan("pasted.toml")


def test_code_beside_a_recipe_is_found_from_any_folder_however_often_the_recipe_is_extended(tmp_path):
    (folder := tmp_path / "ours").mkdir()
    (folder / "threshold_model.py").write_text("def answer(inputs):\n    return inputs[:, 0]\n")
    (folder / "base.toml").write_text('[target]\nkind = "classifier"\npython = "threshold_model:answer"\n')
    (tmp_path / "audit.toml").write_text('extends = "ours/base.toml"')
    inputs = np.random.default_rng(0).random((2, 60, 1))
    members, non_members = ((part, part[:, 0] > 0.5) for part in inputs)
    recipe = scanner.read_recipe("audit.toml", {})
    report = scanner.scan(recipe, members=members, non_members=non_members, probes=["membership.loss"], trust_code=True)
    assert report.results[0].utility.value == 1
