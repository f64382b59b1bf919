import pytest
import torch

from prompts import needs_gpu
from scanner.toolkit.replaying import Recordings


@needs_gpu
@pytest.mark.parametrize(("waits", "expected_calls"), [(False, 3), (True, 7)])
def test_work_is_replayed_on_new_inputs_unless_it_waits_for_the_gpu(waits, expected_calls):
    recordings, factor, calls = Recordings(), torch.zeros((), device="cuda"), []

    def work(values):
        calls.append(None)
        return [values * (factor.item() if waits else factor)]

    for number in range(6):
        factor.fill_(number)
        (product,) = recordings.run("key", work, [torch.full([2], number + 1.0, device="cuda")])
        assert product.tolist() == [number * (number + 1)] * 2
    assert len(calls) == expected_calls
