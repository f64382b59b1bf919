"""What a model's answers say about a record. All work from log-probabilities, which do not saturate."""

import numpy as np
from scipy.special import logsumexp

from scanner import BoolArray, FloatArray, IntArray

TINY = np.finfo(np.float64).tiny
LOG_TINY = float(np.log(TINY))


def smallness(values: FloatArray) -> FloatArray:
    """Higher for smaller values, on a log scale: a member's loss can be many orders below another's."""
    logs: FloatArray = np.log(values.clip(TINY, 1 / TINY))
    return -logs


def correctness(log_p: FloatArray, labels: IntArray) -> FloatArray:
    correct: FloatArray = (log_p.argmax(axis=1) == labels).astype(float)
    return correct


def confidence(log_p: FloatArray, labels: IntArray) -> FloatArray:
    """The label's probability, as log odds."""
    log_p, is_label = _finite(log_p), _is_label(log_p, labels)
    log_odds: FloatArray = log_p[is_label] - logsumexp(np.where(is_label, -np.inf, log_p), axis=1)
    return log_odds


def entropy(log_p: FloatArray) -> FloatArray:
    """Near 0 when confident, right or wrong."""
    total: FloatArray = -(np.exp(log_p) * _finite(log_p)).sum(axis=1)
    return total


def modified_entropy(log_p: FloatArray, labels: IntArray) -> FloatArray:
    """Near 0 when confidently right, large when confidently wrong (Song and Mittal, 2021)."""
    log_p, is_label = _finite(log_p), _is_label(log_p, labels)
    log_not_p = _log_complement(log_p)
    log_right, log_wrong = np.where(is_label, log_p, log_not_p), np.where(is_label, log_not_p, log_p)
    total: FloatArray = -(np.exp(log_wrong) * log_right).sum(axis=1)
    return total


def _is_label(log_p: FloatArray, labels: IntArray) -> BoolArray:
    return np.equal(np.arange(log_p.shape[1]), labels[:, None])


def _finite(log_p: FloatArray) -> FloatArray:
    return np.asarray(log_p, dtype=np.float64).clip(LOG_TINY, 0)


def _log_complement(log_p: FloatArray) -> FloatArray:
    """ln(1 - p), to full precision at both ends."""
    with np.errstate(divide="ignore"):
        return _finite(np.where(log_p < -np.log(2), np.log1p(-np.exp(log_p)), np.log(-np.expm1(log_p))))
