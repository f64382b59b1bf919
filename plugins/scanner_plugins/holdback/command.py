"""`scanner holdback`."""

import logging
import shlex
from pathlib import Path

import click

from scanner import InputError
from scanner.toolkit.tables import SUFFIXES
from scanner.wording import visible

from .drawing import draw
from .folder import MANIFEST, RECIPE, part_names, write_folder
from .sources import JSON_LINES, documents, table

ENOUGH_WITHHELD = 20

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
    if not window and (block or time):
        raise InputError("--block and --time are for a series. Give its --window too.")
    if block and unit:
        raise InputError("--block and --unit each say what is withheld together. Give one of them.")
    if out.resolve().is_relative_to(file.resolve()):
        raise InputError(f"{out} is inside {file}. Choose another --out.")
    if not (file.is_dir() or file.suffix.lower() in (*SUFFIXES, *JSON_LINES)):
        raise InputError(f"{file}: holdback divides a table ({', '.join(SUFFIXES)}), JSON Lines or a folder of texts.")
    try:
        if text or file.is_dir() or file.suffix.lower() in JSON_LINES:
            if window:
                raise InputError("--window is for a series, and it holds documents.")
            source = documents(file, text, unit)
        else:
            source = table(file, window, block, unit, False if time == "false" else time)
        withheld = draw(source.layout, share, seed)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    write_folder(out, file, source, withheld, seeded=seed is not None)

    layout, (public, secret) = source.layout, part_names(file)
    if (count := layout.count(withheld)) < ENOUGH_WITHHELD:
        log.warning("Only %d %s are withheld, so only a strong leak will show. Raise --share.", count, layout.name)
    target = (
        "FOLDER_OR_HUB_NAME --set shadow.path=PUBLIC_MODEL" if source.is_text else "FILE_OR_URL --set data.key_length=N"
    )
    steps = (
        f"Withheld {count:,} of {layout.count():,} {layout.name}, drawn at random.\n\n"
        f"  1. Publish {out / public}, and never the original.\n"
        f"  2. Keep {out / secret} secret, and both parts unchanged.\n"
        f"  3. Have {out / MANIFEST} timestamped now, or publish it. It holds only hashes and counts.\n"
        f"  4. To audit a model: scanner scan {shlex.quote(str(out / RECIPE))} --target {target}"
    )
    click.echo(visible(steps))
