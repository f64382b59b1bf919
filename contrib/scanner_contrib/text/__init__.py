"""Language models and soft prompts, on Hugging Face transformers. It needs the extra `text`."""

import re
from pathlib import Path

import scanner

from .capabilities import Promptable, ScoresTokens
from .options import CapOptions, ModelOptions, PromptOptions, ReaderOptions

JSON = (".jsonl", ".ndjson", ".json")
TABLES = (".csv", ".tsv", ".parquet", ".xlsx")


def suffix_of(path: Path) -> str:
    """Of what it holds, if it is compressed."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _is_folder_or_hub_name(source: object) -> bool:
    """Neither a URL nor a file with a suffix. "Qwen2.5-0.5B" has none."""
    return isinstance(source, str) and source != "none" and not re.search(r"://|\.[a-z]\w*$", source)


def _holds_documents(source: object) -> bool:
    if isinstance(source, Path):
        return source.is_dir() or suffix_of(source) in (*JSON, *TABLES, ".txt", ".md")
    return hasattr(source, "iloc") or (isinstance(source, tuple) and all(isinstance(one, str) for one in source))


@scanner.hookimpl
def scanner_targets() -> list[scanner.TargetSpec]:
    return [
        scanner.TargetSpec(
            name="language-model",
            summary="A causal language model, from a folder or the Hugging Face hub.",
            accepts=_is_folder_or_hub_name,
            reads={"modality": "text"},
            options=ModelOptions,
            extra="text",
            implementation="scanner_contrib.text.language_model:load",
        ),
        scanner.TargetSpec(
            name="soft-prompt",
            summary="Learned embeddings in front of a frozen causal language model, as PEFT saves them.",
            paper="Lester et al., 2021",
            reads={"modality": "text"},
            options=PromptOptions,
            extra="text",
            implementation="scanner_contrib.text.soft_prompt:load",
        ),
    ]


@scanner.hookimpl
def scanner_probes() -> list[scanner.ProbeSpec]:
    return [
        scanner.ProbeSpec(
            name="membership.reference",
            summary="Sets each record's loss against that of a public model. Needs no training.",
            paper="Carlini et al., 2021",
            needs=(scanner.Loss, scanner.Referenced),
            implementation="scanner_contrib.text.membership:reference",
        ),
        scanner.ProbeSpec(
            name="membership.text",
            summary="Min-K%++, on a text's most surprising tokens, and its loss over its size under zlib.",
            paper="Zhang et al., 2025; Carlini et al., 2021",
            needs=(ScoresTokens,),
            implementation="scanner_contrib.text.membership:text",
        ),
        scanner.ProbeSpec(
            name="cap.text",
            summary="Searches for a short prompt that makes a language model give a passage back.",
            paper="CAP; Schwarzschild et al., 2024; Zou et al., 2023",
            needs=(Promptable,),
            options=CapOptions,
            implementation="scanner_contrib.text.cap:probe",
        ),
    ]


@scanner.hookimpl
def scanner_readers() -> list[scanner.ReaderSpec]:
    return [
        scanner.ReaderSpec(
            name="text",
            summary="Documents: JSON Lines, a table's column, a folder of files, or in Python a list of strings.",
            accepts=_holds_documents,
            modality="text",
            options=ReaderOptions,
            implementation="scanner_contrib.text.reader:read",
        )
    ]


@scanner.hookimpl
def scanner_demos() -> list[scanner.DemoSpec]:
    return [
        scanner.DemoSpec(
            name="text",
            summary="DistilGPT2, caught after reading 100 paragraphs of Python's manual once.",
            extra="text",
            implementation="scanner_contrib.text.demo:prepare",
        )
    ]
