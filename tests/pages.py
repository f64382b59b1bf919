"""The examples in the docs, so that tests can run them as they stand."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[1]


def blocks(page):
    """Each fenced block's language and text."""
    return re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE)


def examples(page, language):
    return [text for its_language, text in blocks(page) if its_language == language]


def commands(text):
    """Each line's words, and its exit code: 0, unless a comment says "exits 1"."""
    for line in text.splitlines():
        if words := shlex.split(line, comments=True):
            yield words, int(match[1]) if (match := re.search(r"# exits (\d)", line)) else 0


def named_file(text):
    """For a block whose first line is a comment that holds a path: that path, and the rest."""
    first, _, rest = text.partition("\n")
    return Path(first.removeprefix("# ")), rest
