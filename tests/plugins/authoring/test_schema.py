import json
import tomllib

import pytest
from click.testing import CliRunner
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

import scanner
from pages import ROOT, examples
from scanner.cli import root


def current_validator():
    schema = json.loads(CliRunner().invoke(root, ["schema"], catch_exceptions=False).stdout)
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


@pytest.fixture(scope="module")
def validator():
    return current_validator()


def fault(validator, text):
    error = best_match(validator.iter_errors(tomllib.loads(text)))
    return error and f"{error.json_path}: {error.message}"


def test_every_recipe_that_ships_or_is_in_the_docs_is_valid(validator):
    folders = ("plugins", "contrib", "benchmarks", "tests/stored")
    files = {path for folder in folders for path in (ROOT / folder).rglob("*.toml")}
    assert files >= {spec.path for spec in scanner.plugins().all(scanner.RecipeSpec)}
    texts = {str(path): path.read_text() for path in files}
    for page in ROOT.glob("docs/*.md"):
        recipes = [text for text in examples(page.name, "toml") if not text.startswith("# pyproject.toml")]
        texts |= {f"{page.name} {number}": text for number, text in enumerate(recipes)}
    assert len(texts) > 15
    assert {name: found for name, text in texts.items() if (found := fault(validator, text))} == {}


GOOD = [
    'extends = ["a.toml", "b"]\ntarget.training.epochs = 3',
    'target = "model.onnx"\nexecutor = "local"',
    'executor = { kind = "local" }',
    'defense = { kind = "gaussian-noise", sigma = 0.5, applied = true }',
    'data.members = { path = "a.csv", rows = "0:10", label = "y" }',
    'probes = [{ kind = "cap", distance = "whole" }]',
    'sweep = { "defense.sigma" = [1, 2], repeats = 2 }',
]


@pytest.mark.parametrize("text", GOOD)
def test_short_forms_and_partial_recipes_are_valid(validator, text):
    assert fault(validator, text) is None


BAD = {
    "sede = 1": "'sede' was unexpected",
    'seed = "one"': "$.seed",
    "extends = 3": "$.extends",
    "gate.max_auc = 60": "$.gate.max_auc",
    'target.kind = "visual-promt"': "$.target.kind",
    'target = { kind = "classifier", prompt_size = 3 }': "'prompt_size' was unexpected",
    'target = { kind = "visual-prompt", training.epochs = 0 }': "$.target.training.epochs",
    'target.pth = "model.onnx"': "'pth' was unexpected",
    "shadow.epoks = 1": "'epoks' was unexpected",
    'data.member = "a.npz"': "'member' was unexpected",
    'data.members = { path = "a.npz", rows = "first" }': "$.data.members.rows",
    'data.split = { kind = "random", linkage = "ward" }': "'linkage' was unexpected",
    "probes = [{ references = 2 }]": "'kind' is a required",
    'probes = [{ kind = "membership.rmia", references = 3 }]': "$.probes[0].references",
    'defense = { kind = "gaussian-noise", sigma = "much" }': "$.defense.sigma",
    'executor = "cloud"': "$.executor",
    "sweep.seed = 3": "$.sweep.seed",
}


@pytest.mark.parametrize(("text", "place"), BAD.items(), ids=BAD)
def test_a_bad_recipe_is_faulted_at_its_place(validator, text, place):
    assert place in fault(validator, text)


def test_it_covers_a_third_partys_plugin(register):
    class Options(scanner.Options):
        depth: int = 1

    register(scanner.ProbeSpec, "mine", lambda context, options: None, options=Options)
    validator = current_validator()
    assert fault(validator, 'probes = [{ kind = "mine", depth = 2 }]') is None
    assert "$.probes[0].depth" in fault(validator, 'probes = [{ kind = "mine", depth = "two" }]')
