import json
import shutil
import sys
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import peft
import pytest
import safetensors.torch
import torch
import transformers
from scipy import stats

import scanner
from scanner.testing import fitted
from scanner_contrib.text import membership, tuning
from scanner_contrib.text.decoder import token_scores
from words import TUNING, WORDS, as_records, load, texts, tiny_gpt, untuned, write_lines

MEMBERS, OTHERS = texts(100, seed=1), texts(100, seed=2)
SOME = as_records([*MEMBERS[:3], "bar", "<end> é"])


@pytest.fixture(scope="module")
def leaky(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "tuned"
    fitted(untuned(as_records(MEMBERS)), as_records(MEMBERS)).save(folder)
    return str(folder)


def loss_by_transformers(model, text, folder):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokens = torch.tensor([[0, *tokenizer(text, split_special_tokens=True)["input_ids"]]])
    return model.eval()(input_ids=tokens, labels=tokens).loss.item()


def test_the_loss_is_that_of_transformers():
    model = transformers.AutoModelForCausalLM.from_pretrained(tiny_gpt())
    expected = [loss_by_transformers(model, text, tiny_gpt()) for text in SOME.inputs]
    assert load("language-model", SOME, path=tiny_gpt()).loss(SOME) == pytest.approx(expected, rel=1e-5)


def test_a_passage_longer_than_the_context_is_scored_whole():
    long = as_records(texts(1, length=150))
    (found,) = load("language-model", long, path=tiny_gpt()).tokens(long)
    assert len(found.log_probabilities) == 150


def test_the_scores_against_values_worked_out_apart():
    p = np.array([0.5, 0.25, 0.125, 0.125])
    log_p, standard = token_scores(torch.tensor(np.log([p, p]) + 3), torch.tensor([0, 2]))
    assert log_p.numpy() == pytest.approx(np.log([0.5, 0.125]))
    assert standard.numpy() == pytest.approx(stats.zscore(np.log(p.repeat([4, 2, 1, 1])))[[0, -1]])
    assert membership.min_k(np.array([5, -3, 2, 0, -1, 9, 4, 4, 4, 4.0])) == -2
    assert membership.zlib_ratio(np.log([1 / 256] * 3), "abc") == pytest.approx(3 / len(zlib.compress(b"abc")))


def test_a_tuned_model_is_caught_from_tables_and_nothing_is_trained_unasked(leaky, cli):
    for name, own in {"in.csv": MEMBERS, "out.csv": OTHERS}.items():
        pd.DataFrame({"text": own, "length": map(len, own)}).to_csv(name)
    groups = ["--members", "in.csv", "--non-members", "out.csv"]
    done = cli("scan", "--target", leaky, *groups, "--set", f"shadow.path={tiny_gpt()}", "--json")
    assert done.exit_code == 1, done.output
    (result,) = json.loads(done.stdout)["results"]
    aucs = {(one["probe"], one["variant"]): one["metrics"]["auc"]["value"] for one in result["findings"]}
    assert {probe for probe, _ in aucs} == {"membership.loss", "membership.reference", "membership.text"}
    assert min(aucs.values()) > 0.8
    assert {check["status"] for check in result["checks"]} == {"passed"}


def test_a_model_that_saw_neither_group_is_cleared_and_one_that_knows_nothing_is_not():
    ordered = [" ".join(np.roll(WORDS, -start)[:12]) for start in range(len(WORDS))]
    fitted(untuned(as_records(ordered), epochs=20), as_records(ordered)).save(Path("counts"))
    generator = np.random.default_rng(0)
    pool = [f"{ordered[n]} {generator.choice(WORDS)}" for n in generator.integers(len(ordered), size=600)]
    report = scanner.scan(target="counts", shadow={"path": tiny_gpt()}, suspects=pool[:300], non_members=pool[300:])
    assert report.verdict == "no_leak_found", report
    report = scanner.scan(target=tiny_gpt(), shadow={"path": tiny_gpt()}, suspects=MEMBERS, non_members=OTHERS)
    assert (report.verdict, "misconfigured" in report.summary) == ("inconclusive", True)
    assert "The reference is the target itself" in " ".join(report.results[0].notes)


def test_shadows_are_tuned_from_the_reference_and_never_from_the_target(leaky):
    target = load("language-model", SOME, {"path": tiny_gpt()}, path=leaky, training=TUNING)
    blank = target.blank(scanner.TargetContext(SOME), {"path": tiny_gpt()})
    assert blank.identity == untuned(SOME).identity
    assert not isinstance(load("language-model", SOME, {"path": leaky}, path=leaky, training=TUNING), scanner.Imitable)
    shadow, probes = {"path": tiny_gpt(), "training": TUNING}, [{"kind": "membership.lira", "references": 2}]
    report = scanner.scan(target=leaky, members=MEMBERS, non_members=OTHERS, shadow=shadow, probes=probes)
    assert report.verdict == "leak"


def test_a_reference_with_another_tokenizer_is_counted_in_the_targets_tokens():
    text, other = MEMBERS[0], tiny_gpt(vocabulary=260)
    reference = load("language-model", SOME, {"path": other}, path=tiny_gpt()).reference
    count = len(transformers.AutoTokenizer.from_pretrained(other)(text)["input_ids"])
    own = loss_by_transformers(transformers.AutoModelForCausalLM.from_pretrained(other), text, other)
    assert count > 20
    assert reference.loss(as_records([text])) == pytest.approx([own * count / 10], rel=1e-5)


def test_a_lora_adapter_is_merged_and_its_base_is_the_reference():
    config = peft.LoraConfig(task_type="CAUSAL_LM", init_lora_weights=False, fan_in_fan_out=True)
    model = peft.get_peft_model(transformers.AutoModelForCausalLM.from_pretrained(tiny_gpt()), config)
    model.save_pretrained("lora")
    target = load("language-model", SOME, path="lora")
    assert target.loss(SOME)[0] == pytest.approx(loss_by_transformers(model, SOME.inputs[0], tiny_gpt()), rel=1e-5)
    assert target.reference.loss(SOME) == pytest.approx(load("language-model", SOME, path=tiny_gpt()).loss(SOME))
    assert target.loss(SOME) != pytest.approx(target.reference.loss(SOME))


@pytest.mark.parametrize("prefixes", [["_orig_mod."], []], ids=["compiled", "empty"])
def test_an_adapter_whose_weights_do_not_load_is_not_scanned_as_its_base(prefixes):
    config = peft.LoraConfig(task_type="CAUSAL_LM", fan_in_fan_out=True)
    peft.get_peft_model(transformers.AutoModelForCausalLM.from_pretrained(tiny_gpt()), config).save_pretrained("lora")
    weights = safetensors.torch.load_file(file := "lora/adapter_model.safetensors")
    safetensors.torch.save_file({p + name: value.clone() for p in prefixes for name, value in weights.items()}, file)
    with pytest.raises(scanner.InputError, match="missing adapter keys"):
        load("language-model", SOME, path="lora")


def test_a_model_that_changes_under_its_name_is_read_again(leaky):
    losses = []
    for folder in (tiny_gpt(), leaky):
        shutil.copytree(folder, "model", dirs_exist_ok=True)
        losses.append(load("language-model", SOME, path="model").loss(SOME)[0])
    assert losses[1] < losses[0] - 1


def test_interrupted_tuning_resumes_to_the_same_bytes(monkeypatch):
    monkeypatch.setattr(tuning, "SAVE_SECONDS", -1)
    blank, saved, rows = untuned(SOME, epochs=2, batch_size=2), [], np.arange(len(SOME))
    (whole,) = blank.train(SOME, [scanner.TrainingJob(rows, 0, save_progress=saved.append)])
    later = []
    (resumed,) = blank.train(SOME, [scanner.TrainingJob(rows, 0, saved[3], later.append)])
    assert (len(saved), len(later)) == (6, 2)
    assert all(np.array_equal(whole[name], resumed[name]) for name in whole)


def edit_config(**changes):
    path = Path("model/config.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def with_code():
    Path("model/own.py").write_text(
        "import pathlib, transformers\npathlib.Path('ran').touch()\n"
        "class Config(transformers.GPT2Config):\n    model_type = 'own'\n"
        "class Model(transformers.GPT2LMHeadModel):\n    config_class = Config\n"
    )
    edit_config(model_type="own", auto_map={"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"})


def pickled():
    torch.save(transformers.AutoModelForCausalLM.from_pretrained(tiny_gpt()).state_dict(), "model/pytorch_model.bin")
    Path("model/model.safetensors").unlink()


@pytest.mark.parametrize("change", [with_code, pickled])
def test_code_and_pickles_need_trust(change, monkeypatch, tmp_path):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    monkeypatch.setattr(sys, "path", list(sys.path))
    shutil.copytree(tiny_gpt(), "model")
    change()
    with pytest.raises(scanner.InputError, match="--trust-code"):
        load("language-model", SOME, path="model")
    assert not Path("ran").exists()
    trusted = load("language-model", SOME, trust_code=True, path="model")
    assert trusted.loss(SOME) == pytest.approx(load("language-model", SOME, path=tiny_gpt()).loss(SOME))


def encoder():
    shape = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    config = transformers.BertConfig(vocab_size=600, initializer_range=0.5, **shape)
    transformers.BertForMaskedLM(config).save_pretrained("model")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda: edit_config(n_layer=2), "lacks weights"),
        (lambda: Path("model/model.safetensors").write_bytes(b"cut"), "cannot be opened"),
        (lambda: [path.unlink() for path in Path("model").glob("tokenizer*")], "Name one in target.tokenizer"),
        (lambda: Path("model/config.json").unlink(), "has no config.json"),
        (encoder, "not a causal language model"),
    ],
)
def test_a_model_whose_scores_would_mean_nothing_is_refused(change, message):
    shutil.copytree(tiny_gpt(), "model")
    change()
    with pytest.raises(scanner.InputError, match=message):
        load("language-model", SOME, path="model")


def test_without_the_extra_it_says_what_to_install(monkeypatch, cli):
    monkeypatch.setitem(sys.modules, "transformers", None)
    for name in ("demo", "folders", "language_model"):
        monkeypatch.delitem(sys.modules, f"scanner_contrib.text.{name}", raising=False)
    groups = ["--members", write_lines("in.jsonl", MEMBERS), "--non-members", write_lines("out.jsonl", OTHERS)]
    for done in (cli("scan", "--target", "some/model", *groups), cli("demo", "text")):
        assert (done.exit_code, "pip install '.[text]'" in done.output) == (2, True)
