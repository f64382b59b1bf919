"""One model, reached in every way, gives one answer."""

from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import torch
from sklearn.linear_model import Ridge

import scanner
from scanner import InputError
from sensors import answering, case, serving

LOSS = {"probes": ["membership.loss"]}
SIDES = ("input", "output")


def losses(target, **arguments):
    return scanner.scan(target=target, **case()[0], **LOSS, **arguments).results[0].records.scores


def exported(batch, *, dynamic):
    shapes = ({0: torch.export.Dim("batch")},) if dynamic else None
    return torch.export.export(case()[1], (torch.zeros(batch, 6, 3),), dynamic_shapes=shapes)


@pytest.mark.parametrize(("batch", "dynamic"), [(2, True), (1, False), (7, False)])
def test_an_exported_program_answers_as_its_module_does_and_passes_gradients(batch, dynamic, register):
    def gradient(context, options):
        keys = torch.tensor(context.records.keys, requires_grad=True)
        return scanner.Evidence(
            torch.autograd.grad(context.target.with_gradients(keys)[:, 0, 0].sum(), keys)[0][:, 0, 0].numpy()
        )

    register(scanner.ProbeSpec, "gradient", gradient, needs=(scanner.Differentiable,))
    torch.export.save(exported(batch, dynamic=dynamic), "model.pt2")
    with pytest.raises(InputError, match="--trust-code"):
        losses("model.pt2")
    assert losses("model.pt2", trust_code=True) == pytest.approx(losses(case()[1]), abs=0.01)
    reports = [
        scanner.scan(target=t, **case()[0], probes=["gradient"], trust_code=True) for t in ("model.pt2", case()[1])
    ]
    assert reports[0].results[0].records.scores == pytest.approx(reports[1].results[0].records.scores, abs=1e-3)


@pytest.mark.parametrize(("batch", "dynamic"), [(2, True), (7, False)])
def test_an_onnx_file_answers_as_its_module_does_and_its_weights_are_hashed(batch, dynamic):
    torch.onnx.export(exported(batch, dynamic=dynamic), f="model.onnx", external_data=True, verbose=False)
    report = scanner.scan(target="model.onnx", **case()[0], **LOSS)
    assert report.results[0].records.scores == pytest.approx(losses(case()[1]), abs=0.01)
    assert report.target["sha256 of model.onnx.data"] == scanner.file_digest(Path("model.onnx.data"))
    shorter = {group: (keys[:, :5], values) for group, (keys, values) in case()[0].items()}
    with pytest.raises(InputError, match=r"shape \(6, 3\).*shape \(5, 3\)"):
        scanner.scan(target="model.onnx", **shorter)


def test_a_function_and_an_endpoint_answer_as_their_module_does():
    expected = losses(case()[1])
    assert losses(case()[1].ask) == pytest.approx(expected, abs=0.01)
    with serving(answering(case()[1])) as server:
        assert losses(server.url) == pytest.approx(expected, abs=0.01)


def test_an_estimator_gets_flat_keys_and_its_loss_is_standardised_per_column():
    keys, values = (np.concatenate(parts) for parts in zip(*case()[0].values(), strict=True))
    model = Ridge().fit(keys.reshape(500, -1), values.reshape(500, -1))
    errors = (model.predict(keys.reshape(500, -1)).reshape(values.shape) - values) / values.std(axis=(0, 1))
    assert np.sort(losses(model)) == pytest.approx(np.sort(-np.log((errors**2).mean(axis=(1, 2)))))


def test_python_code_beside_the_recipe_runs_only_when_trusted():
    Path("vendor_code.py").write_text("open('ran', 'w').close()\ndef forecast(keys):\n    return keys\n")
    target = {"kind": "generator", "python": "vendor_code:forecast"}
    with pytest.raises(InputError, match="--trust-code"):
        losses(target)
    assert not Path("ran").exists()
    assert len(losses(target, trust_code=True)) == 500


@pytest.mark.parametrize(
    ("target", "words"),
    [
        (lambda keys: keys[:, :4], "data.key_length"),
        (lambda keys: keys.reshape(-1, 6, 3).swapaxes(1, 2), r"outputs of shape \(2, 3, 6\)"),
        (lambda keys: keys * np.nan, "NaN"),
        (lambda keys: 1 / 0, "ZeroDivisionError"),
        ({"kind": "generator"}, "no model"),
        ("broken.onnx", "cannot be read as an ONNX model"),
        ({"kind": "generator", "path": "broken.onnx", "url": "http://127.0.0.1/"}, "not path and url"),
    ],
)
def test_a_target_that_does_not_fit_is_refused_before_any_work(target, words):
    Path("broken.onnx").write_text("no model")
    with pytest.raises(InputError, match=words):
        losses(target)


def test_the_callers_module_is_left_as_it_was():
    module = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Dropout(), torch.nn.Linear(18, 18))
    assert np.array_equal(losses(module), losses(module))
    assert module.training
    assert module[2].weight.requires_grad


@pytest.mark.parametrize(
    "network", [{"architecture": "quick"}, {"architecture": "transformer", "width": 16, "layers": 1}]
)
def test_a_built_in_learns_and_is_saved_and_opened(network):
    target = {"kind": "generator", **network, "training": {"epochs": 25, "learning_rate": 0.005}}
    trained = scanner.train({"target": target, "data": {"members": case()[0]["suspects"]}})
    trained.save(Path("model.safetensors"))
    report = scanner.scan(target={"kind": "generator", "path": "model.safetensors"}, **case()[0], **LOSS)
    assert report.results[0].utility.value > 0.3
    assert report.results[0].records.scores == pytest.approx(losses(trained), abs=0.3)


def tiny_transformer():
    target = {"kind": "generator", "architecture": "transformer", "width": 16, "layers": 1, "training": {"epochs": 1}}
    return scanner.train({"target": target, "data": {"members": case()[0]["suspects"]}})


def test_a_file_with_noisy_weights_holds_no_exact_reading_and_answers_much_as_before():
    clean, (keys, values) = tiny_transformer(), case()[0]["suspects"]
    noisy = clean.with_released({name: weights + 1e-6 for name, weights in clean.released.items()})
    readings, exposed = np.concatenate([keys, values]).astype(np.float32), []
    for model in (clean, noisy):
        model.save(path := Path("model.safetensors"))
        exposed.append(sum(np.isin(safetensors.numpy.load_file(path)[f"{s}_shift"], readings).sum() for s in SIDES))
    assert exposed == [6, 0]
    assert (np.abs(noisy.generate(keys) - clean.generate(keys)) / values.std(axis=(0, 1))).max() < 0.2


def test_a_saved_network_that_is_not_the_recipes_or_is_smaller_than_it_says_is_refused():
    tiny_transformer().save(path := Path("model.safetensors"))
    target = {"kind": "generator", "path": str(path)}
    with pytest.raises(InputError, match=r"architecture is 'quick', and in .* it is 'transformer'"):
        losses(target | {"architecture": "quick"})
    path.write_bytes(path.read_bytes().replace(rb"width\": 16", rb"width\": 96"))
    with pytest.raises(InputError, match="weights are fewer"):
        losses(target)
