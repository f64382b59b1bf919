from pathlib import Path

import numpy as np
import peft
import pytest
import torch
import transformers
from tokenizers.processors import TemplateProcessing

import scanner
from scanner.testing import fitted
from words import PROMPT_TUNING, WORDS, as_records, load, texts, tiny_gpt, write_lines

SOME = as_records([*texts(2), "bar"])


def by_peft(model):
    """Each record's loss, and its gradient."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_gpt())
    prompt = model.prompt_encoder["default"].embedding.weight.requires_grad_()
    encoded = [torch.tensor([tokenizer(text)["input_ids"]]) for text in SOME.inputs]
    losses = [model.eval()(input_ids=tokens, labels=tokens).loss for tokens in encoded]
    return [loss.item() for loss in losses], [torch.autograd.grad(loss, prompt)[0].ravel() for loss in losses]


def base():
    return transformers.AutoModelForCausalLM.from_pretrained(tiny_gpt())


@pytest.fixture
def saved():
    model = peft.get_peft_model(base(), peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=5))
    model.save_pretrained("prompt")
    return model


def test_a_prompt_from_peft_has_pefts_losses_and_gradients(saved):
    target, (losses, gradients) = load("soft-prompt", SOME, path="prompt"), by_peft(saved)
    assert target.loss(SOME) == pytest.approx(losses, rel=1e-5)
    assert np.concatenate(list(target.gradients(SOME))) == pytest.approx(np.stack(gradients), abs=1e-5)


def test_peft_reads_what_scanner_train_writes(cli):
    Path("recipe.toml").write_text(recipe(texts(20), texts(20, seed=1)))
    assert cli("train", "recipe.toml", "--out", "prompt").exit_code == 0
    losses, _ = by_peft(peft.PeftModel.from_pretrained(base(), "prompt"))
    assert load("soft-prompt", SOME, path="prompt").loss(SOME) == pytest.approx(losses, rel=1e-5)


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("soft-prompt", {"tokens": 6}, "has 5"),
        ("soft-prompt", {"base": 16}, "32 wide"),
        ("language-model", {}, 'target.kind = "soft-prompt"'),
    ],
)
def test_a_recipe_that_disagrees_with_the_folder_is_refused(saved, kind, options, message):
    options = {"base": tiny_gpt(width=options["base"])} if "base" in options else options
    with pytest.raises(scanner.InputError, match=message):
        load(kind, SOME, path="prompt", **options)


def recipe(members, non_members):
    training = "".join(f"{key} = {value!r}\n" for key, value in PROMPT_TUNING.items())
    return (
        f"[target]\nkind = 'soft-prompt'\nbase = {tiny_gpt()!r}\n[target.training]\n{training}"
        f"[data]\nmembers = {write_lines('in.jsonl', members)!r}\n"
        f"non_members = {write_lines('out.jsonl', non_members)!r}\n"
    )


def test_the_membership_probes_and_noise_work_on_it_as_they_are():
    Path("recipe.toml").write_text(recipe(texts(40, words=WORDS[:20]), texts(100, 1, WORDS[:20])))
    probes = ["membership.loss", "membership.reference"]
    probes += [{"kind": kind, "references": 2} for kind in ("membership.lira", "membership.rmia")]
    settings = {"target.training.epochs": 30, "target.training.batch_size": 40}
    clean = scanner.scan("recipe.toml", probes=probes, settings=settings).results[0]
    noise = {"defense": {"kind": "gaussian-noise", "sigma": 100}}
    noisy = scanner.scan("recipe.toml", probes=probes, settings=settings | noise).results[0]
    assert (clean.verdict, noisy.verdict != "leak") == ("leak", True)
    assert min(finding.metrics["auc"].value for finding in clean.findings) > 0.6
    assert {finding.attacker for finding in noisy.findings} == {"naive", "adaptive"}
    assert noisy.utility.value < clean.utility.value / 2


def test_the_make_up_of_its_training_texts_is_inferred():
    documents = texts(300, words=WORDS[:20]) + texts(300, 1, WORDS[20:40])
    population = write_lines("all.jsonl", documents, topic=["sport"] * 300 + ["health"] * 300)
    target = {"kind": "soft-prompt", "base": tiny_gpt(), "tokens": 4, "training": PROMPT_TUNING | {"epochs": 5}}
    study = {
        "properties": {"size": 30, "topic == 'health'": [0.1, 0.9]},
        "shadows": 8,
        "held_out": 20,
        "evaluation": 60,
    }
    (result,) = scanner.scan(target=target, population=population, probes=[{"kind": "property", **study}]).results
    assert result.verdict == "leak"


def test_defend_writes_a_folder_that_peft_reads_and_that_passes_its_own_recipe(cli):
    gate = "[[probes]]\nkind = 'membership.reference'\n[gate]\nmax_auc = 0.85\nmax_tpr_at_1pct_fpr = 0.6\n"
    gate += "min_utility = 0.01\n"
    Path("recipe.toml").write_text(recipe(texts(400, words=WORDS[:20]), texts(400, 1, WORDS[:20])) + gate)
    short = ["--set", "target.training.epochs=1", "--set", "target.tokens=4"]
    assert cli("train", "recipe.toml", *short, "--out", "prompt").exit_code == 0
    done = cli("defend", "recipe.toml", *short, "--set", "target.path=prompt", "--out", "safe")
    assert done.exit_code == 0, done.output
    clean, defended = (
        peft.PeftModel.from_pretrained(base(), path).get_prompt(1) for path in ("prompt", "safe/defended")
    )
    assert 0 < (clean - defended).std() < clean.std()
    assert cli("scan", "safe/recipe.toml").exit_code == 0


def test_on_llama_the_prompt_goes_before_the_start_token_as_in_peft():
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_gpt())
    tokenizer.backend_tokenizer.post_processor = TemplateProcessing("<end> $A", special_tokens=[("<end>", 0)])
    tokenizer.save_pretrained("llama")
    shape = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.LlamaConfig(vocab_size=len(tokenizer), initializer_range=0.2, **shape)
    transformers.LlamaForCausalLM(config).save_pretrained("llama")
    target = fitted(load("soft-prompt", SOME, base="llama", training={"epochs": 1}), SOME)
    target.save(Path("prompt"))
    model = peft.PeftModel.from_pretrained(transformers.AutoModelForCausalLM.from_pretrained("llama"), "prompt")
    tokens = torch.tensor([tokenizer(SOME.inputs[0])["input_ids"]])
    expected = model(input_ids=tokens, labels=tokens.masked_fill(tokens == 0, -100)).loss.item()
    assert (tokens[0, 0], target.loss(SOME)[0]) == (0, pytest.approx(expected, rel=1e-5))
    halved = load("soft-prompt", SOME, path="prompt", precision="bfloat16")
    assert halved.loss(SOME) == pytest.approx(target.loss(SOME), rel=0.02)
    assert halved.identity != target.identity
