"""A recipe's defence, as the kernel applies it to the target and to the adaptive attacker's siblings."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..contract.arrays import IntArray
from ..contract.capabilities import Imitable, Released, Trainable, lacking
from ..contract.defenses import ChangesRecords, ChangesRelease, ChangesTraining
from ..contract.errors import InputError, PluginError
from ..contract.hashing import derive_seed, digest
from ..contract.options import Options
from ..contract.records import Records
from ..contract.registry import failure, plugins
from ..contract.specs import DefenseSpec
from ..inputs.recipe import Defending
from .cache import code_version


@dataclass(frozen=True)
class Defense:
    spec: DefenseSpec
    options: Options
    acts: object

    @classmethod
    def of(cls, table: Defending, folder: Path) -> Self:
        spec, options = plugins().configured(DefenseSpec, table.model_extra or {}, folder)
        with _blaming(spec):
            acts = spec.load()(options)
            if not isinstance(acts, ChangesRecords | ChangesTraining | ChangesRelease):
                raise PluginError("a defence must have `choose`, `trainer` or `release`")
        return cls(spec, options, acts)

    @property
    def retrains(self) -> bool:
        return isinstance(self.acts, ChangesRecords | ChangesTraining)

    @property
    def identity(self) -> str | None:
        code = code_version(self.acts)
        return code and digest(code, self.spec.name, self.options.model_dump_json())

    @property
    def needs(self) -> list[type]:
        return [*self.spec.needs, *[Released] * isinstance(self.acts, ChangesRelease), *[Imitable] * self.retrains]

    def check(self, target: object) -> None:
        if lacks := lacking(target, self.needs):
            raise InputError(f'"{self.spec.name}" {lacks} Set defense.kind to another in `scanner list defenses`.')

    def choose(self, pool: Records, rows: IntArray, seed: int | None) -> IntArray:
        if not isinstance(self.acts, ChangesRecords):
            return rows
        with _blaming(self.spec):
            return rows[self.acts.choose(pool[rows], _generator(seed, "records"))]

    def trainer(self, blank: Trainable) -> Trainable:
        with _blaming(self.spec):
            return self.acts.trainer(blank) if isinstance(self.acts, ChangesTraining) else blank

    def release(self, model: Any, seed: int | None) -> Any:
        if not isinstance(self.acts, ChangesRelease):
            return model
        with _blaming(self.spec):
            before = model.released
            after = self.acts.release({name: value.copy() for name, value in before.items()}, _generator(seed, "noise"))
            if _shapes(after) != _shapes(before):
                raise PluginError("`release` must return arrays of the names and shapes that it got")
        return model.with_released(after)


def _shapes(arrays: Mapping[str, Any]) -> dict[str, tuple[int, ...]]:
    return {name: np.shape(value) for name, value in arrays.items()}


def _generator(seed: int | None, purpose: str) -> np.random.Generator:
    """With no seed, from the system's entropy: whoever knew the seed of a release could subtract its noise."""
    return np.random.default_rng(None if seed is None else derive_seed(seed, purpose))


@contextmanager
def _blaming(spec: DefenseSpec) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise PluginError(failure(spec, error)) from error
