"""`scanner holdback`."""

import json
import logging
import shlex
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click
import numpy as np

import scanner
from scanner import InputError
from scanner.toolkit.tables import SUFFIXES

from .drawing import draw
from .sources import JSON_LINES, Source, documents, table

FORMAT = 1
ENOUGH_WITHHELD = 20
FOR_NUMBERS = """\
# Written by `scanner holdback`. Give it the target and data.key_length, here or on the command line.

[target]
kind = "generator"
# path = "model.onnx"
# url = "https://example.com/predict"

[data]
# key_length = ...    # the first {} that the model is given; it answers with the rest"""
FOR_DOCUMENTS = """\
# Written by `scanner holdback`. Give it the target and a reference, here or on the command line.

[target]
kind = "language-model"
# path = "a folder, or a name on the hub"

[shadow]
# path = "openai-community/gpt2"    # a public model, best the one that the target was tuned from

[data]"""

log = logging.getLogger("scanner")


@click.command()
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path, file_okay=False), help="A new or empty folder.")
@click.option("--window", type=click.IntRange(2), help="For a series: the rows in a model's input and output together.")
@click.option("--share", type=float, default=0.2, show_default=True, help="The part to withhold.")
@click.option("--block", type=click.IntRange(2), help="Windows in a block. Default: 4 to 8, by the series' length.")
@click.option("--unit", metavar="COLUMN", help="Withhold whole people or machines, as this column names them.")
@click.option("--text", metavar="COLUMN", help="For documents: their column in a table, or their field in JSON Lines.")
@click.option("--time", metavar="COLUMN", help='The column of times, or "false". Default: the first such column.')
@click.option("--seed", type=click.IntRange(0), help="For rehearsals. A draw that you could have chosen proves less.")
def holdback(
    file: Path,
    out: Path,
    window: int | None,
    share: float,
    block: int | None,
    unit: str | None,
    text: str | None,
    time: str | None,
    seed: int | None,
) -> None:
    """Withhold a random part of FILE before you publish it: a table, JSON Lines, or a folder of documents.

    A model that was trained on the published part will know it better than the withheld part. That is the proof.
    """
    if not 0 < share < 1:
        raise InputError(f"--share {share:g}: give a fraction between 0 and 1. For 20%, write 0.2.")
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty, and a draw that is replaced is lost. Choose another --out.")
    if out.resolve().is_relative_to(file.resolve()):
        raise InputError(f"{out} is inside {file}. Choose another --out.")
    if not (file.is_dir() or file.suffix.lower() in (*SUFFIXES, *JSON_LINES)):
        raise InputError(f"{file}: holdback divides a table ({', '.join(SUFFIXES)}), JSON Lines or a folder of texts.")
    try:
        if text or file.is_dir() or file.suffix.lower() in JSON_LINES:
            if window or block or time:
                raise InputError("--window, --block and --time are for a series, and it holds documents.")
            source = documents(file, text, unit)
        else:
            source = table(file, window, block, unit, False if time == "false" else time)
        layout = source.layout
        withheld = draw(layout, share, seed)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    units, units_withheld = int(layout.units.max()) + 1, len(np.unique(layout.units[withheld]))

    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"the folder {out} cannot be made: {error.strerror}.") from None
    suffix = "" if file.is_dir() else file.suffix.lower()
    parts = {"non_members": out / f"withheld{suffix}", "suspects": out / f"publish{suffix}"}
    with ExitStack() as both:  # Neither part appears unless both are sound.
        for (group, path), dropped in zip(parts.items(), (~withheld, withheld), strict=True):
            try:
                source.copy(both.enter_context(scanner.replacing(path, private=group == "non_members")), dropped)
            except InputError as error:
                raise InputError(
                    f"the part of {file} that would be {path.name} could not be scanned: {error}"
                ) from None
    hashes = {path.name: scanner.file_digest(path) for path in parts.values()}
    (out / "recipe.toml").write_text(_recipe(parts, hashes, source), encoding="utf-8")
    manifest = {
        "format": FORMAT,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "original_sha256": scanner.file_digest(file),
        "sha256": hashes,
        "rows": {"published": int((~withheld).sum()), "withheld": int(withheld.sum())},
        "draw": {"of": layout.name, "count": units, "withheld": units_withheld, "seeded": seed is not None},
    }
    (out / "manifest.json").write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")

    if units_withheld < ENOUGH_WITHHELD:
        log.warning(
            "Only %d %s are withheld, so only a strong leak will show. Raise --share.", units_withheld, layout.name
        )
    target = (
        "FOLDER_OR_HUB_NAME --set shadow.path=PUBLIC_MODEL" if source.is_text else "FILE_OR_URL --set data.key_length=N"
    )
    click.echo(
        f"Withheld {units_withheld:,} of {units:,} {layout.name}, drawn at random.\n\n"
        f"  1. Publish {parts['suspects']}, and never the original.\n"
        f"  2. Keep {parts['non_members']} secret, and both parts unchanged.\n"
        f"  3. Have {out / 'manifest.json'} timestamped now, or publish it. It holds only hashes and counts.\n"
        f"  4. To audit a model: scanner scan {shlex.quote(str(out / 'recipe.toml'))} --target {target}"
    )


def _recipe(parts: dict[str, Path], hashes: dict[str, str], source: Source) -> str:
    def toml(value: Any) -> str:
        return json.dumps(value, ensure_ascii=False)  # JSON's strings, numbers and lists are TOML's too.

    settings = source.layout.settings
    key = "rows of a window" if "window" in settings else "columns of a row"
    lines = [
        FOR_DOCUMENTS if source.is_text else FOR_NUMBERS.format(key),
        *(f'{group} = {{ path = "{path.name}", sha256 = "{hashes[path.name]}" }}' for group, path in parts.items()),
        *(f"{name} = {toml(value)}" for name, value in settings.items()),
    ]
    return "\n".join(lines) + "\n"
