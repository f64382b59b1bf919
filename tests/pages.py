"""The examples in the docs, so that tests can run them as they stand."""

import re
import shlex
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]}
CODE = re.compile(r"(?sm)^ *```(?P<language>\w*)\n(?P<block>.*?)^ *```|`(?P<span>[^`]+)`|^ {4,}(?P<indented>[^\n]+)")
PROGRAM = r"(?:scanner |python3? (?!=)|pip |source (?!=)|scripts/|\w+\.py ).*"
"""How a command starts, outside a shell block."""


@dataclass(frozen=True)
class Example:
    text: str
    is_python: bool = False
    is_inline: bool = False
    exits: int | None = None


def collect(markdown):
    """Every command and block of Python, in order."""
    for found in CODE.finditer(markdown):
        language, block = found["language"], textwrap.dedent(found["block"] or found["indented"] or "")
        if found["span"]:
            if re.fullmatch(PROGRAM, span := " ".join(found["span"].split())):
                yield Example(span, is_inline=True)
        elif language == "python":
            yield Example(block, is_python=True)
        elif language in (None, "", "sh", "toml", "yaml", "diff"):
            pattern = r".+" if language == "sh" else rf"(?m)^[ $-]*(?:run: )?({PROGRAM})"
            for line in re.findall(pattern, block.replace("\\\n", "")):
                for words, code in commands(line, unstated=None):
                    yield Example(shlex.join(words), exits=code)
        else:
            raise ValueError(f"No test runs a block of {language}. Mark it as sh or python.")


def blocks(page):
    """Each fenced block's language and text."""
    return [(found["language"], found["block"]) for found in CODE.finditer(PAGES[page].read_text()) if found["block"]]


def examples(page, language):
    return [text for its_language, text in blocks(page) if its_language == language]


def commands(text, unstated=0):
    """Each line's words, and the exit code that a comment such as "exits 1" gives it."""
    for line in text.splitlines():
        if words := shlex.split(line, comments=True):
            yield words, int(match[1]) if (match := re.search(r"# exits (\d)", line)) else unstated


def named_file(text):
    """For a block whose first line is a comment that holds a path: that path, and the rest."""
    first, _, rest = text.partition("\n")
    return Path(first.removeprefix("# ")), rest
