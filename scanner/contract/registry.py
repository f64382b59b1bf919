"""Finds the installed plugins, and keeps a broken one from harming the rest."""

import functools
import logging
from collections.abc import Iterable, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

import pluggy

from . import hooks
from .errors import InputError, PluginError, describe_error, shortage, suggest
from .options import Options
from .specs import KINDS, Spec

DISTRIBUTION = "model-privacy-scanner"
GROUP = "scanner.plugins"

log = logging.getLogger("scanner")


class Registry:
    def __init__(self) -> None:
        self._specs: dict[tuple[str, str], Spec] = {}
        self._origins: dict[tuple[str, str], str] = {}
        self.failures: list[str] = []
        """Of plugins that did not load."""
        self.contested: dict[tuple[str, str], str] = {}
        """By kind and name: the specs that were ignored, as their name was in use."""

    @property
    def warnings(self) -> list[str]:
        return [*self.failures, *self.contested.values()]

    def add(self, plugin: object, origin: str) -> None:
        """Register what a module's hooks return. A name belongs to the plugin that took it first."""
        for spec in _specs_of(plugin):
            key = (spec.kind, spec.name)
            if key in self._specs:
                message = f'plugin {origin}: "{spec.name}" is ignored, as {self._origins[key]} has that name in use.'
                self.contested[key] = message
                log.warning(message)
            else:
                self._specs[key], self._origins[key] = spec, origin

    def hint(self, name: str, known: Iterable[str]) -> str:
        """For a name that is not registered."""
        return " ".join([suggest(name, known), *(f"It may be missing because {failed}" for failed in self.failures)])

    def all[S: Spec](self, kind: type[S]) -> list[S]:
        return [spec for spec in self._specs.values() if isinstance(spec, kind)]

    def get[S: Spec](self, kind: type[S], name: str) -> S:
        by_name = {spec.name: spec for spec in self.all(kind)}
        if name not in by_name:
            raise InputError(f'there is no {kind.kind.removesuffix("s")} "{name}". {self.hint(name, by_name)}')
        return by_name[name]

    def configured[S: Spec](self, kind: type[S], table: Mapping[str, Any], folder: Path = Path()) -> tuple[S, Options]:
        """The spec that a table's `kind` names, and the table's other keys as its options."""
        if "kind" not in table:
            raise InputError(f"it needs a kind. `scanner list {kind.kind}` shows them.")
        spec = self.get(kind, str(table["kind"]))
        return spec, spec.options.parse({key: value for key, value in table.items() if key != "kind"}, folder)

    def origin(self, spec: Spec) -> str:
        return self._origins[spec.kind, spec.name]


def _specs_of(plugin: object) -> list[Spec]:
    # A manager of its own, so that this plugin's faults, and its name, stay its own.
    manager = pluggy.PluginManager("scanner")
    manager.add_hookspecs(hooks)
    manager.register(plugin)
    manager.check_pending()  # Without this, pluggy ignores a misspelt hook.
    found: list[Spec] = []
    for kind, expected in KINDS.items():
        for specs in getattr(manager.hook, f"scanner_{kind}")():
            if not isinstance(specs, list | tuple) or not all(isinstance(spec, expected) for spec in specs):
                raise PluginError(f"scanner_{kind} must return a list of {expected.__name__}")
            found += specs
    return found


def failure(spec: Spec, error: BaseException) -> str:
    """Names the plugin behind an exception. The traceback goes to the debug log.

    A full disk or memory is raised again: it is no plugin's fault, and the scan cannot go on.
    """
    if shortage(error):
        raise error
    log.debug("Traceback of %s:", spec.name, exc_info=error)
    return f'The {spec.kind[:-1]} "{spec.name}" of {plugins().origin(spec)} failed. {describe_error(error)}'


@functools.cache
def plugins() -> Registry:
    """Every installed plugin. This distribution's come first, so that no other can take their names."""
    registry = Registry()
    points = [(point.dist.name if point.dist else "", point) for point in metadata.entry_points(group=GROUP)]
    for distribution, point in sorted(points, key=lambda pair: (pair[0] != DISTRIBUTION, pair[0], pair[1].name)):
        origin = f"{point.module} ({distribution})"
        try:
            registry.add(point.load(), origin)
        except (Exception, SystemExit) as error:
            registry.failures.append(f"plugin {origin} failed to load: {describe_error(error).rstrip('.')}.")
            log.warning(registry.failures[-1])
    return registry
