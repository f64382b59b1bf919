"""Made-up texts, and a tiny GPT-2 with random weights that reads them."""

import functools
import itertools
import json
import tempfile
from pathlib import Path

import numpy as np

import scanner

WORDS = ["".join(letters) for letters in itertools.product("bdklmnst", "aeio", "rxz")]
TUNING = {"epochs": 8, "learning_rate": 0.01, "batch_size": 32, "precision": "float32"}
PROMPT_TUNING = TUNING | {"learning_rate": 0.3}


def texts(count, seed=0, words=WORDS, length=10):
    return [" ".join(row) for row in np.random.default_rng(seed).choice(words, (count, length))]


def as_records(strings):
    return scanner.Records(np.array(strings, dtype=object), modality="text")


def write_lines(path, strings, **columns):
    rows = ({"text": text} | {name: cells[n] for name, cells in columns.items()} for n, text in enumerate(strings))
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


@functools.cache
def _folder():
    return tempfile.TemporaryDirectory()


@functools.cache
def tiny_gpt(seed=0, width=32, vocabulary=600):
    """The model's folder. With the usual vocabulary, each word is one token."""
    import tokenizers
    import torch
    import transformers

    learnt = tokenizers.ByteLevelBPETokenizer(add_prefix_space=False)
    learnt.train_from_iterator(texts(2000), vocabulary, special_tokens=["<end>"], show_progress=False)
    backend = tokenizers.Tokenizer.from_str(learnt.to_str())
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, bos_token="<end>", eos_token="<end>")
    shape = {"n_embd": width, "n_layer": 1, "n_head": 4, "n_positions": 64, "initializer_range": 0.2}
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        config = transformers.GPT2Config(vocab_size=len(tokenizer), bos_token_id=0, eos_token_id=0, **shape)
        model = transformers.GPT2LMHeadModel(config)
    path = Path(_folder().name, f"gpt-{seed}-{width}-{vocabulary}")
    model.save_pretrained(path)
    tokenizer.save_pretrained(path)
    return str(path)


def load(kind, records, shadow=None, trust_code=False, **options):
    spec = scanner.plugins().get(scanner.TargetSpec, kind)
    context = scanner.TargetContext(records, trust_code=trust_code, shadow=shadow or {})
    return spec.load()(context, spec.options.parse(options))


def untuned(records, **training):
    return load("language-model", records, base=tiny_gpt(), training=TUNING | training)
