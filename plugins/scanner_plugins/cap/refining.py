"""The search for each record's own key: the most probable one, given its value."""

from collections.abc import Callable

import torch

from scanner.toolkit.fitting import seeded

from .goal import Goal, Rows, log_distance
from .prior import Prior

IMPLAUSIBILITY = 0.7
"""What a key one standard deviation from the guess costs, in units of log distance."""
STEP = 0.1
RECORDS_AT_ONCE = 512


def objective(errors: torch.Tensor, shift: torch.Tensor) -> torch.Tensor:
    return log_distance(errors) + IMPLAUSIBILITY * shift.square().mean(dim=1)


def descend(
    model: Callable[[torch.Tensor, Rows], torch.Tensor], goal: Goal, prior: Prior, start: torch.Tensor, steps: int
) -> torch.Tensor:
    """Adam on each record's shift. Records do not affect each other."""
    found = []
    for first in range(0, len(goal), RECORDS_AT_ONCE):
        rows = slice(first, first + RECORDS_AT_ONCE)
        shift = start[rows].clone().requires_grad_()
        optimizer = torch.optim.Adam([shift], fused=True)
        with seeded(first), torch.enable_grad():
            for step in range(steps):
                optimizer.param_groups[0]["lr"] = STEP * min(1, 2 * (1 - step / steps))
                optimizer.zero_grad()
                objective(goal.errors(model(prior.keys(shift, rows), rows), rows), shift).sum().backward()
                optimizer.step()
        found.append(shift.detach().nan_to_num())
    return torch.cat(found)
