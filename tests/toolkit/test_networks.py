import numpy as np
import pytest
import torch

from scanner.toolkit.fitting import Fitting, arrays_of, seeded
from scanner.toolkit.likely_keys import likely_keys
from scanner.toolkit.network_options import NetworkOptions
from scanner.toolkit.networks import Network
from scanner.toolkit.transformer import Transformer
from sensors import case

SMALL = {"architecture": "transformer", "width": 16, "layers": 2, "heads": 2}


def test_decoding_a_step_at_a_time_agrees_with_torchs_own_layers():
    with seeded(0):
        transformer, inputs = Transformer(3, 2, 5, NetworkOptions(**SMALL)).eval(), torch.rand(4, 7, 3)
    outputs = transformer(inputs)
    assert outputs.std(dim=1).min() > 1e-3
    torch.testing.assert_close(transformer(inputs, truth=outputs), outputs)


def test_the_transformer_has_the_papers_size_by_default():
    with torch.device("meta"):
        ours, torchs = (
            Transformer(8, 8, 15, NetworkOptions(architecture="transformer")),
            torch.nn.Transformer(batch_first=True),
        )
    sizes = [sum(weight.numel() for weight in network.parameters()) for network in (ours, torchs)]
    assert sizes[0] == pytest.approx(sizes[1], rel=1e-3)


def test_a_resumed_fitting_ends_with_the_same_weights():
    options, data = NetworkOptions(**SMALL), torch.rand(2, 20, 4, 3)

    def fit(epochs, state=None):
        with seeded(0):
            fitting = Fitting(Network(options, (4, 3), (4, 3)), options, seed=1)
        if state:
            fitting.restore(state)
        while fitting.epochs < epochs:
            fitting.has_stalled(
                fitting.epoch(np.arange(20), lambda b: fitting.network.training_loss(*data[:, b])).mean()
            )
        return fitting

    np.testing.assert_equal(arrays_of(fit(4, fit(2).state()).network), arrays_of(fit(4).network))


def test_a_backcast_is_near_the_true_past():
    keys, values = case()[0]["suspects"]
    error = (likely_keys(values, keys.shape[1:], 0) - keys) / keys.std(axis=(0, 1))
    assert np.mean(error[:, -1] ** 2) < 0.7  # Two unrelated readings would give 2.
