"""Every command and block of Python in the docs is run here, but for those on the two lists below.

A new example needs no new test. If it reads files, `walks.py` must make them.
"""

import configparser
import dataclasses
import importlib
import re
import shlex
import sys
from typing import get_protocol_members, is_protocol

import click
import pytest

import scanner
from pages import PAGES, ROOT, Example, blocks, collect, named_file
from scanner import testing
from scanner.cli import root
from scanner.contract import capabilities, defenses
from walks import WALKS

CANNOT_RUN = {
    r"(python benchmarks/)?\w+\.py( .*)?": "a benchmark takes minutes to hours, on data that is not in the repository",
    r"(python -m )?pip install (\.|'\.[\w/]*\[\w+\]')": "it downloads the libraries",
    r"scripts/(demo|test)|source \.venv/bin/activate": "they make or enter .venv, and one runs this suite",
}
RUN_ELSEWHERE = {
    "test_installed.py": ["scanner demo"],
    "plugins/cap/test_probe.py": ["scanner demo cap"],
    "contrib/text/test_text_docs.py": ["scanner demo text"],
    "contrib/test_ray.py": ["scanner scan study.toml --set executor.kind=ray --set executor.address=auto"],
    "contrib/test_dp.py": ["scanner scan recipe.toml", "scanner train recipe.toml --out private.safetensors"],
    "plugins/test_saved_tables.py": ["scanner scan --target model.skops --members adult.data --non-members adult.test"],
    "plugins/prompt_studies/test_recipes.py": [
        "scanner scan prompt-figure-11-small --set data.root=datasets --out other-data",
        "scanner drops other-data",
    ],
}
"""Beside what they need, which is slow to set up twice."""
IN_A_NEW_ENVIRONMENT = "tutorial.md"
"""`test_installed.py` runs every block of this page."""

EXAMPLES = {name: list(collect(path.read_text())) for name, path in PAGES.items()}
COMMANDS = [one for examples in EXAMPLES.values() for one in examples if not one.is_python]
OUTCOMES = dict.fromkeys(("scan", "defend", "report"), (0, 1, 3))
"""These codes depend on the reader's own model."""


def parts(example):
    """The command that it calls, and its other words, less any `> file`."""
    _, *words = shlex.split(example.text)
    name = next(word for word in words if not word.startswith("-"))
    words.remove(name)
    command = root.get_command(click.Context(root), name)
    assert command, f"There is no such command: {example.text}"
    return command, words[: words.index(">")] if ">" in words else words


def is_mention(example):
    """Prose that names a command, as in `scanner defend` or `scanner describe NAME`, gives nothing to run."""
    if not (example.is_inline and example.text.startswith("scanner ")):
        return False
    command, words = parts(example)
    needs_input = command.name == "scan" or any(parameter.required for parameter in command.params)
    return bool(re.search(r"\b[A-Z]{3,}\b| \[", example.text)) or (needs_input and all(w[0] == "-" for w in words))


def to_run(page):
    return [
        one
        for one in EXAMPLES[page]
        if (page != IN_A_NEW_ENVIRONMENT or one.is_inline)
        and not is_mention(one)
        and not any(re.fullmatch(pattern, one.text) for pattern in CANNOT_RUN)
        and not any(one.text in texts for texts in RUN_ELSEWHERE.values())
    ]


@pytest.fixture
def modules(register, monkeypatch, tmp_path):
    """The names of a page's own modules, which can be imported during the test and not after it."""
    monkeypatch.syspath_prepend(tmp_path)
    yield (names := [])
    for name in names:
        sys.modules.pop(name, None)


@pytest.mark.parametrize("page", [page for page in PAGES if EXAMPLES[page]])
def test_every_example_runs(page, cli, modules):
    files = dict(named_file(text) for _, text in blocks(page) if re.match(r"# [\w-]+\.(py|toml)\n", text))
    for path, text in files.items():
        path.write_text(text)
    left = to_run(page)

    def follow(added=None, /, **names):
        """`added` maps the start of a command to options that shorten it. `names` are the reader's own variables."""
        results = []
        while left:
            example = left.pop(0)
            if not example.is_python:
                results.append(call(example, added or {}))
            elif (path := named_file(example.text)[0]) in files:
                modules.append(path.stem)
                scanner.plugins().add(importlib.import_module(path.stem), "the docs")
            else:
                exec(example.text, names)
                results.append(names.get("report"))
        return results

    def call(example, added):
        assert example.text.startswith("scanner "), f"No test runs this: {example.text}"
        command, words = parts(example)
        more = [options for start, options in added.items() if example.text.startswith(f"scanner {start}")]
        done = cli(command.name, *words, *shlex.split(" ".join(more)))
        usual = (0,) if "--dry-run" in words else OUTCOMES.get(command.name, (0,))
        assert done.exit_code in (usual if example.exits is None else (example.exits,)), (example.text, done.output)
        assert not isinstance(done.exception, Exception), done.exception  # Which the runner reports as code 1.
        return done

    WALKS.get(page, lambda follow: follow())(follow)
    assert left == []


@pytest.mark.parametrize("text", sorted({one.text for one in COMMANDS if one.text.startswith("scanner ")}))
def test_a_command_has_the_options_that_the_docs_give_it(text):
    command, _ = parts(Example(text))
    known = {option for parameter in (*root.params, *command.params) for option in parameter.opts}
    assert set(re.findall(r"(?<=[ \[])--[\w-]+", text)) <= known


def test_the_commands_that_cannot_run_name_real_scripts_and_extras():
    (setup := configparser.ConfigParser()).read(ROOT / "setup.cfg")
    texts = [one.text for one in COMMANDS if any(re.fullmatch(pattern, one.text) for pattern in CANNOT_RUN)]
    text = "\n".join(texts)
    assert set(re.findall(r"pip install .*\[(\w+)\]", text)) <= set(setup["options.extras_require"])
    paths = re.findall(r"(?m)^scripts/\w+|benchmarks/\S+", re.sub(r"(?m)^(?=\w+\.py)", "benchmarks/", text))
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_nothing_on_the_lists_is_out_of_date():
    texts = {one.text for one in COMMANDS}
    assert [pattern for pattern in CANNOT_RUN if not any(re.fullmatch(pattern, text) for text in texts)] == []
    for file, listed in RUN_ELSEWHERE.items():
        assert set(listed) <= texts
        assert (ROOT / "tests" / file).exists()
    assert set(WALKS) <= {page for page in PAGES if to_run(page)}


def test_a_command_is_collected_wherever_it_is_written():
    markdown = (
        "Run `scanner\nlist`, and not `scanner.scan` or `python = 'a:b'`.\n"
        "```sh\n# A comment.\nscanner a \\\n  --b   # exits 3\ncurl c\n```\n"
        "- In a list:\n  ```python\n  print(1)\n  ```\n"
        "```yaml\n  - run: scanner d\n```\n```\n$ scanner e\n```\n\n    scanner f\n"
    )
    assert list(collect(markdown)) == [
        Example("scanner list", is_inline=True),
        Example("scanner a --b", exits=3),
        Example("curl c"),
        Example("print(1)\n", is_python=True),
        *(Example(f"scanner {name}") for name in "def"),
    ]
    with pytest.raises(ValueError, match="bash"):
        list(collect("```bash\nscanner list\n```\n"))


def test_links_lead_to_files_and_headings():
    def anchors(path):
        headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    links = [
        (path.parent / file if file else path, anchor)
        for path in PAGES.values()
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text())
    ]
    assert [
        (path, anchor) for path, anchor in links if not path.exists() or (anchor and anchor not in anchors(path))
    ] == []


def test_the_readme_lists_every_page_and_the_reference_every_command():
    assert [name for name in PAGES if f"(docs/{name})" not in PAGES["README.md"].read_text()] == ["README.md"]
    named = {parts(one)[0].name for one in EXAMPLES["scanning.md"] if one.text.startswith("scanner ")}
    assert named == set(root.list_commands(click.Context(root)))


def test_the_reference_leaves_out_no_hook_capability_or_field():
    protocols = [value for module in (capabilities, defenses) for value in vars(module).values() if is_protocol(value)]
    handed_over = (scanner.ProbeContext, scanner.Evidence, scanner.StudyContext, scanner.Work)
    names = {f"scanner_{kind}" for kind in scanner.KINDS} | {*testing.__all__}
    names |= {one.__name__ for one in (*protocols, *scanner.KINDS.values())}
    names |= {member for protocol in protocols for member in get_protocol_members(protocol)}
    names |= {field.name for one in (*scanner.KINDS.values(), *handed_over) for field in dataclasses.fields(one)}
    assert names - set(re.findall(r"`(\w+)[`(]", (ROOT / "docs/plugins.md").read_text())) == set()


def test_the_catalogue_is_up_to_date(cli):
    is_current = cli("catalogue").stdout == (ROOT / "docs/catalogue.md").read_text()
    assert is_current, "A spec has changed. With no other plugin installed, run: scanner catalogue > docs/catalogue.md"
