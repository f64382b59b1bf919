"""How much closer the target comes to a record than models that never saw it."""

import torch

from .goal import log_distance
from .spread import Spread

FLOOR = 0.2


def calibrate(errors: torch.Tensor, references: torch.Tensor, unseen: torch.Tensor) -> torch.Tensor:
    """The references' mean log distance less the target's. `unseen[r, n]`: reference r did not train on record n.

    Every model errs in a few broad directions, such as a series' level. Memory shows in the fine detail, so the
    errors are whitened first.
    """
    unseen = unseen | ~unseen.any(dim=0)
    spread = Spread(torch.cat([references[unseen], errors]), FLOOR)
    theirs = (log_distance(spread.whiten(references)) * unseen).sum(dim=0) / unseen.sum(dim=0)
    return theirs - log_distance(spread.whiten(errors))
