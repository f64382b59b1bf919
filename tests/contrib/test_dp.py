import json
import math
import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import optimize, stats

import scanner
import words
from pages import commands, examples
from prompts import digit_records, small_prompt
from scanner import TrainingJob, Truth, testing
from scanner_contrib.dp import DpOptions, audit, training
from scanner_contrib.dp.defense import noise_multiplier
from scanner_contrib.dp.mechanism import clipped_sum, poisson_sample

RECORDS = testing.toy_records(200)
JOB = TrainingJob(np.arange(200), 0)


def trainer(noise=1.0, **options):
    return training.Trainer(testing.ToyClassifier(), DpOptions(**{"steps": 5} | options), noise)


def weights(trainer, job=JOB, records=RECORDS):
    (parameters,) = trainer.train(records, [job])
    return parameters["weights"]


def test_without_sampling_the_noise_is_what_the_gaussian_mechanism_needs():
    """Balle and Wang's exact curve. 16 steps at a noise of 4 s are one step at s."""

    def delta(sigma):
        return stats.norm.cdf(0.5 / sigma - 2 * sigma) - math.exp(2) * stats.norm.cdf(-0.5 / sigma - 2 * sigma)

    exact = 4 * optimize.brentq(lambda sigma: delta(sigma) - 1e-5, 0.1, 100)
    assert exact <= noise_multiplier(2, 1e-5, 1, 16) <= 1.03 * exact


def test_each_unit_is_drawn_whole_and_by_its_own_coin():
    units, source = np.tile(np.arange(10), 2), np.random.default_rng(0).bytes
    samples = [units[poisson_sample(units, 0.2, source)] for _ in range(3000)]
    assert all(np.array_equal(sample[::2], sample[1::2]) for sample in samples)
    shares = np.bincount([len(sample) // 2 for sample in samples], minlength=11) / 3000
    assert shares == pytest.approx(stats.binom.pmf(range(11), 10, 0.2), abs=0.03)


@pytest.mark.parametrize("cuts", [[], [1], [2, 3], [1, 2, 3, 4, 5]])
def test_a_units_gradient_is_clipped_as_one_however_it_is_batched(cuts):
    gradients = np.array([[3, 4], [2, 0], [2, 0], [-4, 8], [0.1, 0], [np.nan, 1]])
    total = clipped_sum(np.split(gradients, cuts), np.array([0, 2, 2, 2, 5, 6]), clip=1)
    assert total == pytest.approx([0.6 + 0 + 0.1, 0.8 + 1 + 0])


def test_an_empty_batch_gives_noise_over_the_expected_batch_size():
    private = trainer(noise=3, clip=0.5, sample_rate=1e-9)
    gradient = private.noisy_gradient(private.model.initial(0), RECORDS, RECORDS.unit_ids, os.urandom)
    assert stats.kstest(gradient * 200e-9 / 1.5, "norm").pvalue > 1e-6


def test_one_wild_record_moves_a_step_by_the_clip_at_most():
    private, inputs = trainer(clip=0.5, sample_rate=1), RECORDS.inputs.copy()
    steps = []
    for scale in (0, 1e6):
        inputs[0] = scale
        records, source = RECORDS.but(inputs=inputs.copy(), labels=RECORDS.y * 0), np.random.default_rng(0).bytes
        steps.append(200 * private.noisy_gradient(private.model.initial(0), records, RECORDS.unit_ids, source))
    assert 0.1 < np.linalg.norm(steps[0] - steps[1]) <= 2 * 0.5


def test_a_secret_job_follows_from_no_seed_and_no_seeded_progress(monkeypatch):
    monkeypatch.setattr(training, "SECONDS_BETWEEN_SAVES", 0)
    saved = []
    seeded = weights(trainer(), replace(JOB, save_progress=saved.append))
    secret = replace(JOB, secret=True, progress=saved[-1])
    assert np.array_equal(seeded, weights(trainer()))
    assert len({array.tobytes() for array in (seeded, weights(trainer(), secret), weights(trainer(), secret))}) == 3


def test_training_resumes_to_the_same_bytes(monkeypatch):
    monkeypatch.setattr(training, "SECONDS_BETWEEN_SAVES", 0)
    saved, later = [], []
    whole = weights(trainer(), replace(JOB, save_progress=saved.append))
    assert np.array_equal(whole, weights(trainer(), replace(JOB, progress=saved[1], save_progress=later.append)))
    assert len(later) == 3


def test_a_delta_that_allows_publishing_a_record_is_refused():
    with pytest.raises(scanner.InputError, match="Set it to 5e-04"):
        weights(trainer(delta=0.01))


@pytest.mark.parametrize("kind", ["visual-prompt", "soft-prompt"])
def test_it_lowers_the_loss_of_either_kind_of_prompt(kind):
    records = digit_records(8) if kind == "visual-prompt" else words.as_records(words.texts(8))
    blank = small_prompt(records) if kind == "visual-prompt" else words.load(kind, records, base=words.tiny_gpt())
    private = training.Trainer(blank, DpOptions(steps=3, sample_rate=1, learning_rate=0.05), 0.001)
    assert testing.fitted(private, records).loss(records).mean() < blank.initial(0).loss(records).mean()


def test_it_conforms():
    testing.check_defense("dp-sgd", {"steps": 10, "sample_rate": 1})


def test_the_docs_commands_state_epsilon_beside_its_bound_and_train_another_file_each_time(cli):
    for name, part in {"members": RECORDS[:100], "non_members": RECORDS[100:]}.items():
        np.savez(
            f"{name}.npz", inputs=part.inputs, labels=part.y, person=np.arange(100) // 2 + 50 * (name == "members")
        )
    data = '[data]\nmembers = "members.npz"\nnon_members = "non_members.npz"\nunit = "person"\n'
    rest = f'[target]\nkind = "toy"\n[[probes]]\nkind = "membership.loss"\n{data}'
    Path("recipe.toml").write_text(examples("dp-sgd.md", "toml")[0] + rest)
    (scan, _), (train, _) = commands(examples("dp-sgd.md", "sh")[0])
    assert cli(*scan[1:]).exit_code in (0, 1, 3)
    finding = json.loads(Path("scanner-run/report.json").read_text())["results"][0]["findings"][0]
    assert finding["facts"]["stated_epsilon"] == 4 > finding["facts"]["epsilon_lower_bound"]
    assert "epsilon = 4 and delta = 1e-05 for each unit" in Path("scanner-run/report.html").read_text()
    files = set()
    for _ in range(2):
        assert cli(*train[1:], "--overwrite").exit_code == 0
        with np.load(train[-1]) as file:
            files.add(file["weights"].tobytes())
    assert len(files) == 2


def test_without_opacus_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "opacus.accountants.utils", None)
    monkeypatch.delitem(sys.modules, "scanner_contrib.dp.defense")
    with pytest.raises(scanner.InputError, match=r"pip install '\.\[dp\]'"):
        scanner.plugins().get(scanner.DefenseSpec, "dp-sgd").load()


def test_the_p_value_of_75_right_guesses_in_100():
    """Steinke, Nasr and Jagielski's examples, at the epsilons where each is 0.05."""
    assert audit.p_value(100, 100, 75, 0.702, 0) == pytest.approx(0.05, abs=5e-4)
    assert audit.p_value(1000, 100, 75, 0.673, 1e-4) == pytest.approx(0.05, abs=5e-4)


def test_the_bound_rarely_exceeds_the_epsilon_of_the_most_revealing_guesses():
    """At epsilon = 0.2 for one record, a guess about a swap of two can be right at odds of e^0.4, and no better."""
    generator, accuracy = np.random.default_rng(0), 1 / (1 + math.exp(-0.4))
    bounds = np.array([audit.lower_bound(generator.random(1000) < accuracy, 1e-9) for _ in range(200)])
    assert (bounds >= 0.2).mean() <= 0.05
    assert np.median(bounds) >= 0.1


@pytest.mark.parametrize(("epsilon", "members", "copies"), [(0, 100, 20), (0, 180, 1), (0.3, 100, 20)])
def test_randomised_answers_about_units_rarely_seem_less_private_than_they_are(epsilon, members, copies):
    generator, positive = np.random.default_rng(0), np.arange(200) < members
    truth = Truth(positive.repeat(copies), np.arange(200).repeat(copies))
    too_high = 0
    for _ in range(100):
        answers = positive ^ (generator.random(200) < 1 / (1 + math.exp(epsilon)))
        too_high += audit.lower_bound(audit.paired_guesses(answers.repeat(copies), truth), 1e-9) > epsilon
    assert too_high <= 8


def test_scores_that_say_nothing_rarely_give_a_bound():
    generator, truth = np.random.default_rng(0), Truth(np.arange(1200) < 600, np.arange(1200))
    bounds = [audit.lower_bound(audit.paired_guesses(generator.normal(size=1200), truth), 1e-9) for _ in range(300)]
    assert np.mean(np.array(bounds) > 0) <= 0.05


def test_a_few_memorised_records_refute_a_small_epsilon_and_the_remark_says_so():
    scores = np.random.default_rng(0).normal(size=8000) + 100 * (np.arange(8000) < 400)
    truth = Truth(np.arange(8000) < 4000, np.arange(8000))
    found = audit.score(scanner.Evidence(scores), truth, DpOptions(epsilon=0.25))
    assert found.facts["stated_epsilon"] == 0.25 < found.facts["epsilon_lower_bound"]
    assert "not trained as stated" in found.remarks[0]
