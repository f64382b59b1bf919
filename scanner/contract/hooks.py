"""The hooks that a plugin's entry module may implement. Each returns a list of specs."""
# mypy: disable-error-code="empty-body"

import pluggy

from . import specs

hookspec = pluggy.HookspecMarker("scanner")
hookimpl = pluggy.HookimplMarker("scanner")


@hookspec
def scanner_targets() -> list[specs.TargetSpec]:
    """Things to audit."""


@hookspec
def scanner_probes() -> list[specs.ProbeSpec]:
    """Attacks. They see the target and the records, never the groups."""


@hookspec
def scanner_defenses() -> list[specs.DefenseSpec]:
    """Changes to the training records, the training or the released parameters."""


@hookspec
def scanner_executors() -> list[specs.ExecutorSpec]:
    """Places where a fleet of siblings trains."""


@hookspec
def scanner_checks() -> list[specs.CheckSpec]:
    """Tests of whether the groups differ without the model. They see the groups, never the target."""


@hookspec
def scanner_scorers() -> list[specs.ScorerSpec]:
    """Evidence and truth to metrics, intervals and plot data."""


@hookspec
def scanner_readers() -> list[specs.ReaderSpec]:
    """A file, folder or object to `Records`."""


@hookspec
def scanner_splits() -> list[specs.SplitSpec]:
    """Ways for a study to divide one source into groups."""


@hookspec
def scanner_distances() -> list[specs.DistanceSpec]:
    """What it means for an output to be close to a record."""


@hookspec
def scanner_reporters() -> list[specs.ReporterSpec]:
    """Files written beside report.json."""


@hookspec
def scanner_commands() -> list[specs.CommandSpec]:
    """Subcommands of `scanner`."""


@hookspec
def scanner_demos() -> list[specs.DemoSpec]:
    """What `scanner demo NAME` can show."""


@hookspec
def scanner_recipes() -> list[specs.RecipeSpec]:
    """Recipes that can be scanned by name."""
