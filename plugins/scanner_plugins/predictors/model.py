"""A classifier or a regressor, as probes see it."""

from collections.abc import Callable, Mapping

import numpy as np

from scanner import Array, FloatArray, Records

from .tasks import Classes, Numbers

Ask = Callable[[Records], Array]


class Predictor:
    """Only a classifier has class probabilities, and only a regressor has a baseline."""

    stated_utility = None

    def __init__(self, ask: Ask, task: Classes | Numbers, facts: Mapping[str, str]) -> None:
        self._ask, self.task, self.facts = ask, task, facts
        self._answers: dict[str, FloatArray] = {}
        if isinstance(task, Classes):
            self.classes, self.predict = task.names, self._predict
        else:
            self.constant_loss = task.constant_losses

    def loss(self, records: Records) -> FloatArray:
        if isinstance(self.task, Numbers):
            return self._answer(records).copy()
        return -self._answer(records)[np.arange(len(records)), records.with_classes(self.task.names).y]

    def _predict(self, records: Records) -> FloatArray:
        return self._answer(records).copy()

    def _answer(self, records: Records) -> FloatArray:
        """Kept for the next probe, as an endpoint may charge for each query."""
        if records.digest not in self._answers:
            task, outputs = self.task, np.asarray(self._ask(records))
            answer = task.losses(outputs, records) if isinstance(task, Numbers) else task.log_probabilities(outputs)
            self._answers = {records.digest: answer}
        return self._answers[records.digest]
