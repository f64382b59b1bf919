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
from scanner.toolkit.numbers import holds_numbers, is_number, read_numbers
from scanner.toolkit.series import require_header
from scanner.toolkit.tables import SUFFIXES, copy_table, read_table

from .drawing import Layout, draw, layout_of

FORMAT = 1
ENOUGH_WITHHELD = 20

log = logging.getLogger("scanner")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path, file_okay=False), help="A new or empty folder.")
@click.option("--window", type=click.IntRange(2), help="For a series: the rows in a model's input and output together.")
@click.option("--share", type=float, default=0.2, show_default=True, help="The part to withhold.")
@click.option("--block", type=click.IntRange(2), help="Windows in a block. Default: 4 to 8, by the series' length.")
@click.option("--unit", metavar="COLUMN", help="Withhold whole people or machines, as this column names them.")
@click.option("--time", metavar="COLUMN", help='The column of times, or "false". Default: the first such column.')
@click.option("--seed", type=click.IntRange(0), help="For rehearsals. A draw that you could have chosen proves less.")
def holdback(
    file: Path,
    out: Path,
    window: int | None,
    share: float,
    block: int | None,
    unit: str | None,
    time: str | None,
    seed: int | None,
) -> None:
    """Withhold a random part of FILE, a table, before you publish it.

    A model that was trained on the published part will know it better than the withheld part. That is the proof.
    """
    if not 0 < share < 1:
        raise InputError(f"--share {share:g}: give a fraction between 0 and 1. For 20%, write 0.2.")
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty, and a draw that is replaced is lost. Choose another --out.")
    if file.suffix.lower() not in SUFFIXES:
        raise InputError(f"{file}: holdback divides a table, which is one of {', '.join(SUFFIXES)}.")
    try:
        frame = read_table(file, is_number)[0].rename(columns=str)
        require_header(frame)
        layout = layout_of(frame, window, block, unit, False if time == "false" else time)
        read_numbers(
            frame, [name for name in layout.settings.get("columns", frame.columns) if holds_numbers(frame[name])], None
        )
        withheld = draw(layout, share, seed)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    units, units_withheld = int(layout.units.max()) + 1, len(np.unique(layout.units[withheld]))

    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"the folder {out} cannot be made: {error.strerror}.") from None
    parts = {"non_members": out / f"withheld{file.suffix.lower()}", "suspects": out / f"publish{file.suffix.lower()}"}
    with ExitStack() as both:  # Neither part appears unless both are sound.
        for (group, path), dropped in zip(parts.items(), (~withheld, withheld), strict=True):
            temporary = both.enter_context(scanner.replacing(path, private=group == "non_members"))
            copy_table(file, temporary, without=set(frame.index[dropped]))
            _try_reading(temporary, layout, f"the part of {file} that would be {path.name}")
    hashes = {path.name: scanner.file_digest(path) for path in parts.values()}
    (out / "recipe.toml").write_text(_recipe(parts, hashes, layout), encoding="utf-8")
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
    click.echo(
        f"Withheld {units_withheld:,} of {units:,} {layout.name}, drawn at random.\n\n"
        f"  1. Publish {parts['suspects']}, and never the original.\n"
        f"  2. Keep {parts['non_members']} secret, and both files unchanged.\n"
        f"  3. Have {out / 'manifest.json'} timestamped now, or publish it. It holds only hashes and counts.\n"
        f"  4. To audit a model: scanner scan {shlex.quote(str(out / 'recipe.toml'))} "
        "--target FILE_OR_URL --set data.key_length=N"
    )


def _try_reading(part: Path, layout: Layout, name: str) -> None:
    """Once the data are published and the hashes stamped, it is too late to mend a file that a scan refuses."""
    if "window" in layout.settings:
        reader = scanner.plugins().get(scanner.ReaderSpec, "table")
        try:
            reader.load()(part, reader.options.parse(layout.settings | {"key_length": 1}))
        except InputError as error:
            raise InputError(f"{name} could not be scanned: {error}") from None


def _recipe(parts: dict[str, Path], hashes: dict[str, str], layout: Layout) -> str:
    def toml(value: Any) -> str:
        return json.dumps(value, ensure_ascii=False)  # JSON's strings, numbers and lists are TOML's too.

    key = "rows of a window" if "window" in layout.settings else "columns of a row"
    lines = [
        "# Written by `scanner holdback`. Give it the target and data.key_length, here or on the command line.",
        "",
        "[target]",
        'kind = "generator"',
        '# path = "model.onnx"',
        '# url = "https://example.com/predict"',
        "",
        "[data]",
        f"# key_length = ...    # the first {key} that the model is given; it answers with the rest",
        *(f'{group} = {{ path = "{path.name}", sha256 = "{hashes[path.name]}" }}' for group, path in parts.items()),
        *(f"{name} = {toml(value)}" for name, value in layout.settings.items()),
    ]
    return "\n".join(lines) + "\n"
