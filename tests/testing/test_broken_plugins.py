"""Each rule of the conformance checks catches a plugin that breaks it, and only that."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

import scanner
from scanner import Estimate, Evidence, Records, Scores
from scanner.testing import (
    ConformanceError,
    ToyClassifier,
    ToyGenerator,
    ToyOptions,
    check_defense,
    check_probe,
    check_reader,
    check_scorer,
    check_target,
    toy_records,
    toy_values,
)
from scanner.toolkit.intervals import auc, wilson
from scanner.toolkit.study_options import StudyOptions

QUICK = ToyOptions(epochs=20)


def cases(table):
    return pytest.mark.parametrize(("fault", "plugin"), table.items(), ids=table)


def entropy(*shape):
    return np.random.default_rng().normal(size=shape)


def fit(context):
    return -context.target.loss(context.records)


def remembering():
    answers = {}
    return lambda context, options: Evidence(answers.setdefault(context.records.digest, fit(context)))


@cases(
    {
        "scores non-members higher": lambda context, options: Evidence(-fit(context)),
        'the variant "flipped" scores': lambda context, options: [
            Evidence(fit(context)),
            Evidence(-fit(context), "flipped"),
        ],
        "misses a target that overfits": lambda context, options: Evidence(context.records.inputs[:, 0]),
        "two runs with one seed": lambda context, options: Evidence(fit(context) + 1e-9 * entropy(400)),
        "NaN or infinite": lambda context, options: Evidence(fit(context) * np.nan),
        "`predict` is in no capability": lambda context, options: context.target.predict(context.records),
        "must say how many": lambda context, options: context.siblings(1),
        "accuses an innocent target": remembering(),
    }
)
def test_a_broken_probe(register, fault, plugin):
    register(scanner.ProbeSpec, "broken", plugin, needs=(scanner.Loss,))
    with pytest.raises(ConformanceError, match=f'^probe "broken": .*{fault}'):
        check_probe("broken")


def test_a_probes_siblings_have_only_what_it_declares_and_its_traceback_is_kept(register):
    def probe(context, options):
        return context.siblings(1)[0].model.gradients(context.records)

    register(scanner.ProbeSpec, "broken", probe, needs=(scanner.Loss,), siblings=lambda options: 1)
    with pytest.raises(ConformanceError, match="`gradients` is in no capability") as caught:
        check_probe("broken")
    assert isinstance(caught.value.__cause__, AttributeError)


@pytest.mark.parametrize("sign_with_it", [1, -1])
def test_a_probe_is_checked_both_with_and_without_what_it_uses(register, sign_with_it):
    def probe(context, options):
        return Evidence(fit(context) * sign_with_it * (1 if isinstance(context.target, scanner.Predicts) else -1))

    register(scanner.ProbeSpec, "broken", probe, needs=(scanner.Loss,), uses=(scanner.Predicts,))
    with pytest.raises(ConformanceError, match="scores non-members higher"):
        check_probe("broken")


def test_a_probe_that_no_toy_fits_is_told_to_bring_a_target(register):
    register(scanner.ProbeSpec, "remote", lambda context, options: None, needs=(scanner.Remote,))
    with pytest.raises(ConformanceError, match=r"needs Remote, which ToyClassifier lacks. Pass a target"):
        check_probe("remote")


def guess_by_gap(context, options):
    is_a = context.evaluation.attributes["group"] == "a"
    gaps = np.array([losses[~is_a].mean() - losses[is_a].mean() for losses in context.held_out.signals("loss")])
    return scanner.Guesses(*context.properties, (gaps > 0).astype(int))


def guess_backwards(context, options):
    right = guess_by_gap(context, options)
    return replace(right, held_out=1 - right.held_out)


def guess_as_before():
    answers = {}
    return lambda context, options: answers.setdefault(context.seed, guess_by_gap(context, options))


@cases(
    {
        "better than chance": guess_backwards,
        "two runs with one seed": lambda context, options: replace(guess_by_gap(context, options), target=entropy(2)),
        "`predict` is in no capability": lambda context, options: next(context.shadows.signals("predict")),
        "accuses an innocent target": guess_as_before(),
    }
)
def test_a_broken_study_probe(register, fault, plugin):
    design = "scanner.toolkit.designs:mixed_conditions"
    register(scanner.ProbeSpec, "broken", plugin, needs=(scanner.Loss,), design=design, options=StudyOptions)
    study = {"properties": {"size": 100, "group == 'a'": [0.1, 0.9]}, "shadows": 4, "held_out": 40, "evaluation": 400}
    with pytest.raises(ConformanceError, match=f'^probe "broken": .*{fault}'):
        check_probe("broken", study)


SOUND = ToyClassifier


def overwriting(self, values):
    self.parameters.update(values)
    return self


@cases(
    {
        "must give log-probabilities": {"predict": lambda self, records: SOUND.predict(self, records) - 1},
        "lower where the label is more likely": {"loss": lambda self, records: -SOUND.loss(self, records)},
        "`loss` gave NaN": {"loss": lambda self, records: SOUND.loss(self, records) * np.nan},
        r"`loss` gave \(\) for 80": {"loss": lambda self, records: SOUND.loss(self, records).mean()},
        "in another batch": {"loss": lambda self, records: SOUND.loss(self, records) / len(records)},
        "trained again alone": {"initial": lambda self, seed: SOUND.initial(self, None)},
        "learns from other rows": {
            "train": lambda self, records, jobs: SOUND.train(
                self, records, [replace(job, rows=np.arange(len(records))) for job in jobs]
            )
        },
        "gave 1 models for 2 jobs": {"train": lambda self, records, jobs: SOUND.train(self, records, jobs[:1])},
        "must give an untrained": {"blank": lambda self, context, changes: self},
        "must not vary": {"training_seconds": lambda self, size: abs(entropy())},
        "ignores its values": {"with_released": lambda self, values: self},
        "changed the original": {"with_released": overwriting},
        "wrote nothing": {"save": lambda self, path: None},
        "not the slope": {"gradients": lambda self, records: [next(SOUND.gradients(self, records))[:, ::-1]]},
        "has 8 columns": {"gradients": lambda self, records: [next(SOUND.gradients(self, records))[:, :8]]},
    }
)
def test_a_broken_target(fault, plugin):
    with pytest.raises(ConformanceError, match=f'^target "Broken": .*{fault}'):
        check_target(type("Broken", (SOUND,), plugin)(options=QUICK), toy_records(80))


def test_a_target_that_just_misses_a_capability_is_told_what_it_lacks():
    class Unfinished(ToyGenerator):
        released = with_released = save = None

    with pytest.raises(ConformanceError, match=r"almost Released.* lacks suffix"):
        check_target(Unfinished(), toy_values(40))


@cases(
    {
        r"not \[draws": {"generate": lambda self, keys: ToyGenerator.generate(self, keys)[0]},
        "raises its loss": {"loss": lambda self, records: -ToyGenerator.loss(self, records)},
    }
)
def test_a_broken_generator(fault, plugin):
    with pytest.raises(ConformanceError, match=fault):
        check_target(type("Broken", (ToyGenerator,), plugin)(), toy_values(40))


def test_a_generator_may_sample():
    class Sampling(ToyGenerator):
        def generate(self, keys):
            return super().generate(keys) + entropy(4, len(keys), 1)

    check_target(Sampling(), toy_values(40))


def share_at_top(evidence, truth):
    top = np.argsort(-evidence.scores, kind="stable")[:100]
    return Scores({"top": wilson(truth.positive[top].mean(), 100)})


def flipped(evidence, truth):
    return Scores({"errors": auc(-evidence.scores, truth)})


@cases(
    {
        "runs the wrong way": flipped,
        "miss a large difference": lambda evidence, truth: Scores({"half": wilson(0.5, 100)}),
        "scores that are all equal": share_at_top,
        "different scores": lambda evidence, truth: Scores(facts={"luck": float(entropy())}),
        "must be finite": lambda evidence, truth: Scores(plots={"curve": {"x": [np.nan]}}),
        "needs an interval": lambda evidence, truth: Scores({"bare": Estimate(value=0.5)}),
        "needs a note": lambda evidence, truth: Scores({"empty": Estimate()}),
        "must return Scores": lambda evidence, truth: {"auc": 0.5},
    }
)
def test_a_broken_scorer(register, fault, plugin):
    register(scanner.ScorerSpec, "broken", plugin)
    with pytest.raises(ConformanceError, match=f'^scorer "broken": .*{fault}'):
        check_scorer("broken")


def test_a_broken_scorer_of_the_targets_own_task(register):
    def score(answers, truth):
        is_wrong = answers.losses > 1 if isinstance(answers, scanner.Losses) else answers.predictions != answers.labels
        return Scores({"utility": wilson(is_wrong.mean(), len(is_wrong))})

    register(scanner.ScorerSpec, "broken", score, of_target=True)
    with pytest.raises(ConformanceError, match="runs the wrong way"):
        check_scorer("broken")


def test_a_metric_may_fall_with_a_leak_if_its_author_says_so(register):
    register(scanner.ScorerSpec, "errors", flipped)
    check_scorer("errors", falling=["errors"])


class Strength(scanner.Options):
    sigma: float = 1.0


@dataclass
class Noise:
    options: Strength

    def release(self, values, generator):
        return {name: array + generator.normal(0, self.options.sigma, array.shape) for name, array in values.items()}

    def strengths(self, target):
        return [0.01, 10]


def in_place(self, values, generator):
    values["weights"] += 1
    return values


@cases(
    {
        "two results for one generator": {
            "release": lambda self, values, generator: Noise.release(self, values, np.random.default_rng())
        },
        "anyone could subtract it": {
            "release": lambda self, values, generator: Noise.release(self, values, np.random.default_rng(0))
        },
        "changed the values": {"release": in_place},
        "names, order and shapes": {"release": lambda self, values, generator: {"weights": values["weights"]}},
        "NaN": {"release": lambda self, values, generator: {name: a * np.nan for name, a in values.items()}},
        "changes nothing": {"release": lambda self, values, generator: dict(values)},
        "weakest first": {"strengths": lambda self, target: [10, 0.01]},
        "row numbers": {"choose": lambda self, records, generator: records.y == 0},
        "`choose` gives two results": {"choose": lambda self, records, generator: entropy(len(records)).argsort()},
        "the cache gives back another model": {"trainer": lambda self, blank: blank},
        "must give a Trainable": {"trainer": lambda self, blank: None},
    }
)
def test_a_broken_defence(register, fault, plugin):
    fields = {"options": Strength, "strength": "sigma", "needs": (scanner.Released,)}
    register(scanner.DefenseSpec, "broken", type("Broken", (Noise,), plugin), **fields)
    with pytest.raises(ConformanceError, match=f'^defence "broken": .*{fault}'):
        check_defense("broken", target=ToyClassifier(options=QUICK))


def test_a_defence_gets_only_what_it_declares(register):
    class Nosy(Noise):
        def strengths(self, target):
            return [0.01, len(target.classes)]

    register(scanner.DefenseSpec, "undeclared", Noise, options=Strength)
    with pytest.raises(ConformanceError, match="`needs` must hold Released"):
        check_defense("undeclared")
    register(scanner.DefenseSpec, "nosy", Nosy, options=Strength, strength="sigma", needs=(scanner.Released,))
    with pytest.raises(ConformanceError, match="`classes` is in no capability"):
        check_defense("nosy")


def read_numbers(source, options):
    if not (words := source.read_text().split()):
        raise scanner.InputError("there are no records in it.")
    return Records(np.array(words, dtype=float)[:, None])


def is_numbers(source):
    return isinstance(source, Path) and source.suffix == ".numbers"


@cases(
    {
        "two readings differ": {"implementation": lambda source, options: Records(entropy(4, 1))},
        "must be finite": {"implementation": lambda source, options: Records(np.full((4, 1), np.inf))},
        "indices into its classes": {
            "implementation": lambda source, options: Records(np.zeros((2, 1)), np.array([1, 2]), ("a", "b"))
        },
        "one value for each record": {
            "implementation": lambda source, options: Records(np.zeros((2, 1)), attributes={"age": np.zeros(3)})
        },
        "must be uint8": {"implementation": lambda source, options: Records(np.zeros((2, 8, 8, 3)), modality="images")},
        "must raise InputError, not IndexError": {
            "implementation": lambda source, options: Records(np.array([[float(source.read_text()[0])]]))
        },
        "cannot know how to read": {"accepts": lambda source: isinstance(source, Path)},
        "gets every source": {"accepts": lambda source: source.suffix == ".numbers"},
        "does not accept": {"accepts": lambda source: False},
    }
)
def test_a_broken_reader(register, fault, plugin):
    (source := Path("some.numbers")).write_text("1 2 3 4")
    register(scanner.ReaderSpec, "broken", **{"implementation": read_numbers, "accepts": is_numbers} | plugin)
    with pytest.raises(ConformanceError, match=f'^reader "broken": .*{fault}'):
        check_reader("broken", source)


def test_a_reader_whose_sources_go_to_another(register):
    (source := Path("some.numbers")).write_text("1 2 3 4")
    for name in ("first", "second"):
        register(scanner.ReaderSpec, name, read_numbers, accepts=is_numbers)
    check_reader("first", source)
    with pytest.raises(ConformanceError, match='give this source to "first"'):
        check_reader("second", source)
