"""Models' folders, here or on the hub. Any of them may be hostile."""

import functools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import huggingface_hub
import peft
import torch
import transformers
from transformers.utils import logging

from scanner import InputError, TargetContext, abridge
from scanner.toolkit.hardware import Hardware
from scanner.toolkit.hub import offline_unless_answered

from .network import Network
from .options import NetworkOptions

ADAPTER_CONFIG = "adapter_config.json"
HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
TRUST = "If you trust whoever made it, pass --trust-code."


def require_text(context: TargetContext) -> None:
    if context.records.modality != "text":
        raise InputError(
            f"a language model needs text, and the records are {context.records.modality}. "
            "Give JSON Lines, a table with a column of text, or a folder of documents."
        )


def full_name(source: str, context: TargetContext) -> str:
    """A folder's absolute path, or a hub name as it is."""
    path = context.folder / Path(source).expanduser()
    if path.is_dir():
        return str(path.absolute())
    if path.exists():
        raise InputError(f"{path} is a file. Give the folder that `save_pretrained` wrote.")
    if not HUB_NAME.fullmatch(source):
        raise InputError(f"{path} does not exist.")
    return source


def folder_of(name: str, context: TargetContext) -> Path:
    """Where its files are. transformers is only ever given a folder, so it fetches nothing on its own."""
    try:
        folder = Path(name) if Path(name).is_absolute() else _download(name, context.trust_code)
    except Exception as error:  # The client raises its own, its HTTP library's and the system's.
        raise InputError(
            f'there is no folder {context.folder / name}, and the hub did not give "{name}" ({type(error).__name__}). '
            "Check the name and the network. A gated model needs HF_TOKEN."
        ) from None
    if not context.trust_code and not any(folder.glob("*.safetensors")) and any(folder.glob("*model*.bin")):
        raise InputError(f"the weights of {name} are a pickle, and opening one can run code. {TRUST}")
    return folder


def adapter_config(folder: Path) -> Any:
    """PEFT's settings, or None for a whole model."""
    if not (folder / ADAPTER_CONFIG).is_file():
        return None
    with _opening(str(folder)):
        config = peft.PeftConfig.from_pretrained(str(folder))
    if config.task_type not in (None, "CAUSAL_LM"):
        raise InputError(f"{folder} is for the task {config.task_type}, and only CAUSAL_LM can be scanned.")
    return config


def open_network(source: str, context: TargetContext, options: NetworkOptions, base: str | None = None) -> Network:
    """An adapter is merged into `base`, or into the model that it names."""
    name = full_name(source, context)
    folders = [folder_of(name, context)]
    if (adapter := adapter_config(folders[0])) is not None:
        if adapter.is_prompt_learning:
            raise InputError(f'{source} is a prompt, and not a model. Set target.kind = "soft-prompt".')
        folders.insert(0, folder_of(full_name(base_of(adapter, base), context), context))
    if not (folders[0] / "config.json").is_file():
        raise InputError(f"{folders[0]} has no config.json. Give the folder that `save_pretrained` wrote.")
    own = next((folder for folder in reversed(folders) if any(folder.glob("tokenizer*.json"))), folders[0])
    tokenizer = folder_of(full_name(options.tokenizer, context), context) if options.tokenizer else own
    files = [file for folder in (*folders, tokenizer) for file in sorted(folder.iterdir()) if file.is_file()]
    version = tuple((stat.st_size, stat.st_ctime_ns, stat.st_mtime_ns) for stat in map(Path.stat, files))
    hardware = Hardware.find(options.device)
    return _open(name, tuple(folders), tokenizer, options.precision, hardware, context.trust_code, version)


def base_of(adapter: Any, given: str | None) -> str:
    if not (base := given or adapter.base_model_name_or_path):
        raise InputError("the adapter does not name the model that it is for. Set target.base.")
    return str(base)


@functools.lru_cache(maxsize=3)  # A target, its base and a reference: a sweep's scans share them, and their scores.
def _open(
    name: str, folders: tuple[Path, ...], words: Path, precision: str, hardware: Hardware, trust: bool, version: object
) -> Network:
    with _opening(name):
        tokenizer = transformers.AutoTokenizer.from_pretrained(words, trust_remote_code=trust)
        models: Any = transformers.AutoModelForCausalLM
        module, loading = models.from_pretrained(
            folders[0],
            dtype=getattr(torch, precision),
            trust_remote_code=trust,
            use_safetensors=None if trust else True,
            attn_implementation=None,  # A config can name a kernel on the hub, which is code.
            output_loading_info=True,
        )
        if missing := sorted(loading["missing_keys"]):  # transformers would fill them with random numbers.
            raise InputError(f"{name} lacks weights of a causal language model: {abridge(missing, 3)}.")
        for adapter in folders[1:]:
            # PEFT would only warn of weights that it cannot place, and the scan would clear the bare base model.
            adapted = peft.PeftModel.from_pretrained(module, adapter, torch_device="cpu", strict_adapter_check="error")
            module = adapted.merge_and_unload()
    network = Network(name, module.to(hardware.device).eval().requires_grad_(False), tokenizer, hardware)
    _check(network)
    return network


def _check(network: Network) -> None:
    """transformers accepts each of these, and the scores would mean nothing."""
    words, rows = len(network.tokenizer), network.module.get_input_embeddings().weight.shape[0]
    if words <= len(network.tokenizer.all_special_ids):
        raise InputError(f"{network.name} has no tokenizer. Name one in target.tokenizer.")
    if network.tokenizer.vocab_size > rows:
        raise InputError(
            f"{network.name} knows {rows:,} tokens, and its tokenizer has {words:,}. Set target.tokenizer."
        )
    tokens = torch.tensor([[words // 2, words // 3], [words // 2, words // 4]], device=network.hardware.device)
    first, second = network.module(input_ids=tokens).logits[:, 0].float()
    if not torch.allclose(first, second, rtol=1e-4, atol=1e-4):
        raise InputError(f"{network.name} is not a causal language model: it sees the tokens that it should predict.")


@functools.cache  # One look at the hub, and one revision, however many shadow models there are.
def _download(name: str, trust: bool) -> Path:
    def fetch(*suffixes: str) -> Path:
        patterns = [f"*.{suffix}" for suffix in suffixes]
        return Path(huggingface_hub.snapshot_download(name, allow_patterns=patterns, ignore_patterns="*/*"))

    with offline_unless_answered(name):
        folder = fetch("json", "txt", "model", "tiktoken", "safetensors", *["py"] * trust)
        if not any(folder.glob("*.safetensors")) and trust:
            fetch("bin")
    return folder


@contextmanager
def _opening(name: str) -> Iterator[None]:
    try:
        with quietly():
            yield
    except InputError, MemoryError:
        raise
    except Exception as error:  # Damaged files raise all kinds.
        if "trust_remote_code" in str(error):
            raise InputError(f"{name} comes with code of its own, which opening it would run. {TRUST}") from None
        way_out = f" Pickled weights can run code. {TRUST}" if "no file named model.safetensors" in str(error) else ""
        cause = str(error).strip().partition("\n")[0][:300]
        raise InputError(f"{name} cannot be opened as a causal language model: {cause}{way_out}") from None


@contextmanager
def quietly() -> Iterator[None]:
    """Without transformers' progress bars and advice, which the checks here replace."""
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
