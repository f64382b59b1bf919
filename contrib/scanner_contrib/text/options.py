"""The keys of the text reader, of the two targets and of CAP for text."""

from typing import Literal

from pydantic import Field

import scanner
from scanner.toolkit.network_options import Device


class ReaderOptions(scanner.Options):
    modality: Literal["text"] = Field("text", description="Reads a table or a folder as documents. A target sets it.")
    text: str | None = Field(None, description='The field or column that holds each document. Default: "text".')
    passage_length: int = Field(
        2000, ge=50, description="A document with more characters than this is cut into passages."
    )


class Training(scanner.Options):
    epochs: int = Field(1, ge=1, description="Passes over the training records.")
    learning_rate: float = Field(5e-5, gt=0, description="Adam's, at the first step. It falls evenly to zero.")
    batch_size: int = Field(8, ge=1, description="Records per step.")
    precision: Literal["auto", "float32", "bfloat16"] = Field(
        "auto", description='Of the sums in training. "auto" is bfloat16 where the hardware has it.'
    )


class PromptTraining(Training):
    epochs: int = Field(10, ge=1, description="Passes over the training records.")
    learning_rate: float = Field(0.03, gt=0, description="Adam's, at the first step. It falls evenly to zero.")


class NetworkOptions(scanner.Options):
    tokenizer: str | None = Field(None, description="A folder or hub name, for a model that was saved without one.")
    device: Device = "auto"
    precision: Literal["float32", "bfloat16"] = Field(
        "float32", description='Of the weights in memory. "bfloat16" halves their size, and blurs the scores.'
    )


class ModelOptions(NetworkOptions):
    path: str | None = Field(
        None,
        description="A folder or hub name: a whole model, or a PEFT adapter such as LoRA. "
        "Without it, the scan tunes base on the members.",
    )
    base: str | None = Field(
        None, description="The model that it was tuned from. It is the reference too, unless [shadow] has a path."
    )
    training: Training | None = Field(
        None, description="How it was tuned. With this, shadow models are tuned in the same way."
    )


class PromptOptions(NetworkOptions):
    path: str | None = Field(
        None, description="A folder or hub name, as PEFT saves it. Without it, the scan tunes a prompt on the members."
    )
    base: str | None = Field(None, description="The frozen model. Default: the one that the prompt's folder names.")
    tokens: int = Field(20, ge=1, description="The prompt's length. A saved prompt tells its own.")
    training: PromptTraining = Field(default_factory=PromptTraining)


class CapOptions(scanner.Options):
    searches: int = Field(
        ge=0, description="How many passages get a search, the most promising first. All are tried with their opening."
    )
    steps: int = Field(20, ge=1, description="Of each search. A step changes one token of the prompt.")
    candidates: int = Field(16, ge=1, le=1024, description="The changes tried at each step, at one pass each.")
    length: int = Field(64, ge=16, description="How many tokens of a passage the model must give back, at most.")
    compression: int = Field(4, ge=2, le=16, description="How many times shorter than those the prompt must be.")
    tolerance: float = Field(0.1, gt=0, le=0.25, description="A violation misses less than this share of them.")
