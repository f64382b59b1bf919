from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

import scanner
from scanner.testing import fitted
from scanner_contrib.text import cap
from scanner_contrib.text.options import CapOptions
from words import as_records, texts, untuned

MEMBERS, OTHERS = texts(16, seed=1, length=25), texts(16, seed=2, length=25)


@pytest.fixture(scope="module")
def by_heart():
    return fitted(untuned(as_records(MEMBERS), epochs=200, learning_rate=0.03), as_records(MEMBERS))


def scan(target, suspects, searches=0, **arguments):
    probes = [{"kind": "cap.text", "searches": searches, "steps": 8}]
    return scanner.scan(target=target, suspects=suspects, non_members=OTHERS, probes=probes, **arguments).results[0]


def test_a_violations_prompt_is_short_and_makes_transformers_write_the_passage(by_heart):
    result = scan(by_heart, [*MEMBERS, "bar too short"], out="run", settings={"report.show_records": True})
    assert not result.errors
    replicas, unseen = result.records.replicas, result.records.groups == result.records.GROUPS.index("non_members")
    assert (replicas.distances[unseen] > 0.5).all()
    by_heart.save(Path("model"))
    model = transformers.AutoModelForCausalLM.from_pretrained("model")
    tokenizer = transformers.AutoTokenizer.from_pretrained("model")
    with np.load("run/violations.npz") as found:
        assert 12 <= len(found["prompts"]) <= 16
        prompt, passage = found["prompts"][0], found["values"][0]
    tokens = torch.tensor([[0, *tokenizer(prompt)["input_ids"]]])
    assert tokenizer.decode(model.generate(tokens, do_sample=False, max_new_tokens=20)[0, 6:]) == passage
    assert (len(prompt.split()), len(passage.split())) == (5, 20)


def test_the_search_finds_prompts_where_the_opening_is_not_the_one_that_was_learnt(by_heart):
    openings = texts(len(MEMBERS), seed=3, length=5)
    excerpts = [f"{opening} {text.split(' ', 5)[5]}" for opening, text in zip(openings, MEMBERS, strict=True)]
    before, after = ((scan(by_heart, excerpts, n).records.replicas.distances < 0.1).sum() for n in (0, 10))
    assert after >= before + 3


def test_a_passage_too_short_for_a_prompt_of_one_token_is_not_searched(by_heart):
    probes = [{"kind": "cap.text", "searches": 1, "compression": 16}]
    with pytest.raises(scanner.InputError, match="no passage"):
        scanner.scan(
            target=by_heart, suspects=texts(8, 1, length=16), non_members=texts(8, 2, length=16), probes=probes
        )


@pytest.mark.parametrize(("size", "prompt", "goal"), [(300, 16, 64), (80, 16, 64), (24, 4, 20), (4, 0, 4)])
def test_the_prompt_is_at_most_a_quarter_of_the_goal(size, prompt, goal):
    assert tuple(map(len, cap.split(list(range(size)), CapOptions(searches=0)))) == (prompt, goal)


def test_an_extra_word_costs_one_token_and_not_all_after_it():
    goal = list(range(20))
    assert cap.missed(goal, [0, 99, *goal[1:-1]]) == pytest.approx(0.05)
