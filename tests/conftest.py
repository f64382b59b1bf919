import sys
import types

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import settings

import models
import scanner
from scanner.cli import root

settings.register_profile("repeatable", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("repeatable")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has its own current folder and cache."""
    monkeypatch.setenv("SCANNER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # The other core has tests of its own. Tests of workers ask for them.
    monkeypatch.chdir(tmp_path)
    models.TRAINED.clear()


@pytest.fixture
def register(monkeypatch):
    """Adds a spec, and its implementation, as a third party's plugin would."""

    def add(kind, name, implementation=None, **fields):
        module = types.ModuleType(f"plugin_{len(sys.modules)}")
        monkeypatch.setitem(sys.modules, module.__name__, module)
        if implementation:
            module.run, fields["implementation"] = implementation, f"{module.__name__}:run"
        spec = kind(name=name, summary="For a test.", **fields)
        setattr(module, f"scanner_{kind.kind}", scanner.hookimpl(lambda: [spec]))
        scanner.plugins().add(module, "the-test-plugin")

    yield add
    scanner.plugins.cache_clear()


@pytest.fixture
def cli():
    return lambda *arguments: CliRunner().invoke(root, [str(argument) for argument in arguments])


@pytest.fixture
def guilty():
    """The arguments of a scan whose target was trained on the members."""
    members, non_members = models.digit_groups(300, 300)
    return {"target": models.Parzen().fit(*members), "members": members, "non_members": non_members}


@pytest.fixture
def innocent():
    """The arguments of a scan whose target saw neither group."""
    training, members, non_members = models.digit_groups(300, 700, 700)
    return {"target": models.Parzen().fit(*training), "members": members, "non_members": non_members}


@pytest.fixture
def recipe(tmp_path, register):
    """A recipe on disk, away from the current folder, that trains a leaking target."""
    register(scanner.TargetSpec, "parzen", models.load_parzen, options=models.ParzenOptions)
    folder = tmp_path / "audit"
    folder.mkdir()
    for name, (inputs, labels) in zip(("in", "out", "more"), models.digit_groups(200, 200, 400), strict=True):
        np.savez(folder / f"{name}.npz", inputs=inputs, labels=labels)
    path = folder / "audit.toml"
    path.write_text('[target]\nkind = "parzen"\n[data]\nmembers = "in.npz"\nnon_members = "out.npz"\n')
    return path
