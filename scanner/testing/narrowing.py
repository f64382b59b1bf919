"""A target that has the capabilities that a plugin declares, and no others."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, get_protocol_members, is_protocol

from ..contract.capabilities import Trainable
from .rules import ConformanceError, require


class UndeclaredError(ConformanceError, AttributeError):
    """An `AttributeError`, so that a plugin may still look for a member with `hasattr`."""


def narrowed(model: Any, capabilities: Sequence[type], train: Callable[..., Any] | None = None) -> Any:
    """Its copies and its siblings are as narrow as it is, and none is cached. `train` replaces its siblings' method."""
    for capability in capabilities:
        require(is_protocol(capability), f"{capability.__name__} must be a runtime_checkable Protocol.")
        require(
            isinstance(model, capability),
            f"it needs {capability.__name__}, which {type(model).__name__} lacks. Pass a target that has it.",
        )

    def member(name: str, view: object) -> Any:
        if name == "blank":
            return lambda context, changes: narrowed(model.blank(context, changes), [*capabilities, Trainable], train)
        if name in ("initial", "with_parameters", "with_released"):
            return lambda argument: narrowed(getattr(model, name)(argument), capabilities)
        if name == "train" and train:
            return functools.partial(train, model)
        return None if name == "identity" else getattr(model, name)

    # Members of a class of its own, as `isinstance` does not consult `__getattr__`.
    names = {name for capability in capabilities for name in get_protocol_members(capability)}
    members = {name: property(functools.partial(member, name)) for name in names}
    return type("Narrowed", (), {**members, "__getattr__": _undeclared})()


def _undeclared(view: object, name: str) -> NoReturn:
    raise UndeclaredError(f"`{name}` is in no capability that the spec declares. Add that one to its `needs`.")
