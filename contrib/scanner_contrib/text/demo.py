"""The demo's data and recipe."""

import json
import random
import re
from importlib import resources
from pathlib import Path
from pydoc_data.topics import topics

import transformers  # noqa: F401 - without the extra, stop before any file is written

GROUP = 100


def paragraphs() -> list[str]:
    """The prose of Python's language reference, which `help()` shows: 20 to 70 words each, with no code blocks."""
    blocks = (block for topic in topics.values() for block in topic.split("\n\n"))
    prose = {" ".join(block.split()) for block in blocks if re.fullmatch(r"[A-Z][^|>=]*\.", block)}
    return sorted(text for text in prose if 20 <= len(text.split()) <= 70)


def prepare(folder: Path) -> Path:
    drawn = random.Random(0).sample(paragraphs(), 2 * GROUP)
    for name, texts in {"members": drawn[:GROUP], "non_members": drawn[GROUP:]}.items():
        (folder / f"{name}.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    recipe = folder / "recipe.toml"
    recipe.write_bytes(resources.files(__package__).joinpath("demo.toml").read_bytes())
    return recipe
