"""The hold-back folder: the two parts, a recipe that scans them, and a manifest to timestamp."""

import json
from datetime import UTC, datetime
from pathlib import Path

import tomli_w

import scanner
from scanner import BoolArray, InputError

from .sources import Source

FORMAT = 1
RECIPE, MANIFEST = "recipe.toml", "manifest.json"
FOR_NUMBERS = """\
# Written by `scanner holdback`. Give it the target and data.key_length, here or on the command line.
format = 1

[target]
kind = "generator"
# path = "model.onnx"
# url = "https://example.com/predict"

[data]
# key_length = ...    # the first {} that the model is given; it answers with the rest"""
FOR_DOCUMENTS = """\
# Written by `scanner holdback`. Give it the target and a reference, here or on the command line.
format = 1

[target]
kind = "language-model"
# path = "a folder, or a name on the hub"

[shadow]
# path = "openai-community/gpt2"    # a public model, best the one that the target was tuned from

[data]"""


def part_names(original: Path) -> tuple[str, str]:
    """The part to publish, and the part to withhold."""
    suffix = "" if original.is_dir() else original.suffix.lower()
    return f"publish{suffix}", f"withheld{suffix}"


def write_folder(out: Path, original: Path, source: Source, withheld: BoolArray, *, seeded: bool) -> None:
    """Nothing appears until all of it is sound, and the part to publish appears last."""
    public, secret = part_names(original)
    scanner.empty_folder(out)
    with scanner.staging(out, last=public) as draft:
        for name, dropped in {secret: ~withheld, public: withheld}.items():
            try:
                source.copy(draft / name, dropped)
            except InputError as error:
                raise InputError(f"the part of {original} that would be {name} could not be scanned: {error}") from None
        (draft / secret).chmod(0o700 if original.is_dir() else 0o600)
        hashes, layout = {name: scanner.file_digest(draft / name) for name in (secret, public)}, source.layout
        manifest = {
            "format": FORMAT,
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            "original_sha256": scanner.file_digest(original),
            "sha256": hashes,
            "rows": {"published": int((~withheld).sum()), "withheld": int(withheld.sum())},
            "draw": {"of": layout.name, "count": layout.count(), "withheld": layout.count(withheld), "seeded": seeded},
        }
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")
        (draft / RECIPE).write_text(_recipe({"non_members": secret, "suspects": public}, hashes, source), "utf-8")
        scanner.empty_folder(out)  # Another draw may have finished there.


def _recipe(groups: dict[str, str], hashes: dict[str, str], source: Source) -> str:
    settings = source.layout.settings
    key = "rows of a window" if "window" in settings else "columns of a row"
    lines = [
        FOR_DOCUMENTS if source.is_text else FOR_NUMBERS.format(key),
        *(f'{group} = {{ path = "{name}", sha256 = "{hashes[name]}" }}' for group, name in groups.items()),
        tomli_w.dumps(settings),
    ]
    return "\n".join(lines)
