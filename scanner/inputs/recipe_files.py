"""Recipes on disk: finding one by its path or name, and laying it over those that it extends."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..contract.errors import InputError, refuse_newer
from ..contract.registry import plugins
from ..contract.specs import RecipeSpec

FORMAT = 1
SCHEME = re.compile(r"\w{2,}:")
"""Starts a source that is a name and not a path. Two letters or more, so that a Windows drive is no scheme."""
PATH_KEY = re.compile(r"\.(path|root|data|source|members|non_members|suspects|population)$")
SOURCE_KEYS = {"path", "url", "python", "model"}


def is_recipe(source: str | Path) -> bool:
    registered = any(spec.name == source for spec in plugins().all(RecipeSpec))
    return Path(source).suffix.lower() == ".toml" or (registered and not Path(source).exists())


def locate(source: str | Path, folder: Path = Path()) -> Path:
    if (path := folder / Path(source).expanduser()).is_file():
        return path
    registered = {spec.name: spec.path for spec in plugins().all(RecipeSpec)}
    if str(source) in registered:
        return registered[str(source)]
    nearby = [*registered, *map(str, path.parent.glob("*.toml")), *map(str, path.glob("*.toml"))]
    hint = plugins().hint(str(source), nearby)
    raise InputError(f"{source} is neither a recipe file nor the name of a registered recipe. {hint}")


def load(path: Path, children: tuple[Path, ...] = ()) -> dict[str, Any]:
    if path.resolve() in children:
        raise InputError(f"{path} extends itself, through {', '.join(child.name for child in children)}.")
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        unseen = re.search("[\u00a0\u2018\u2019\u201c\u201d]", getattr(error, "doc", ""))
        hint = " It holds a no-break space or a curly quote, as text from a web page may: type that again." * bool(
            unseen
        )
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}.{hint}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    return extended(table, path.parent, (*children, path.resolve()))


def extended(table: dict[str, Any], folder: Path, children: tuple[Path, ...] = ()) -> dict[str, Any]:
    """`table` over the recipes in its `extends`, the later over the earlier."""
    if isinstance(version := table.get("format"), int):  # Before its keys could mislead.
        refuse_newer(children[-1] if children else "the recipe", version, FORMAT)
    entry, whole = table.pop("extends", []), dict[str, Any]()
    for name in entry if isinstance(entry, list) else [entry]:
        if not isinstance(name, str | Path):
            raise InputError(f"extends: should be a recipe's name or path, or a list of them, not {name!r:.60}.")
        path = locate(name, folder)
        base = load(path, children)
        whole = _over(whole, base if path.parent == folder else anchored(base, path.parent))
    return _over(whole, table)


def anchored(value: Any, folder: Path, key: str = "") -> Any:
    """With its paths made absolute. A model's name may or may not be a path, so there the disk decides."""
    if isinstance(value, Mapping):
        return {name: anchored(item, folder, f"{key}.{name}") for name, item in value.items()}
    if isinstance(value, list):
        return [anchored(item, folder, key) for item in value]
    if key.endswith((".python", ".train")) and isinstance(value, str) and value:
        code = (folder / value).absolute()  # "folder/module:attr", for a module that lies beside the recipe.
        top = code.with_name(re.split(r"[.:]", code.name)[0] or code.name)
        return code.as_posix() if top.is_dir() or top.with_suffix(".py").is_file() else value
    if not isinstance(value, str | Path) or not value or SCHEME.match(str(value)):
        return value
    path = (folder / Path(value).expanduser()).absolute()
    if re.search(r"\.(target|shadow)(\.(?!data\b)\w+)?$", key):
        is_folder = path.is_dir() and key.endswith(("path", "target", "base", "tokenizer"))
        return str(path) if path.is_file() or is_folder else value
    return str(path) if PATH_KEY.search(key) else value


def _over(base: Mapping[str, Any], changes: Mapping[str, Any], key: str = "") -> dict[str, Any]:
    """Tables merge, unless the new one is another thing altogether: a sweep, a group, or of another kind."""
    merged = {name: value for name, value in base.items() if not (name in SOURCE_KEYS and SOURCE_KEYS & set(changes))}
    for name, value in changes.items():
        old, inner = merged.get(name), f"{key}.{name}"
        merges = isinstance(value, Mapping) and isinstance(old, Mapping) and inner != ".sweep"
        if merges and isinstance(old, Mapping):
            kind = old.get("kind") or value.get("kind")
            merges = value.get("kind", kind) == kind and not (PATH_KEY.search(inner) and "path" in value)
        merged[name] = _over(merged[name], value, inner) if merges else value
    return merged
