"""Traits of texts, and the words that they use."""

import re
import zlib
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.utils.extmath import randomized_svd

from scanner import BoolArray, FloatArray, IntArray

UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
"""Thai, Lao, Japanese and Chinese, which have no spaces between their words."""
WORD = rf"[^\W{UNSPACED}]+|\S|\s{{2,}}|[^\S ]"
"""Marks and odd spaces count too: a model sees them, and they tell how a text was prepared."""
TOPICS = 50
SHARES = {
    "capital letters": r"[A-Z\u00c0-\u00de\u0391-\u03a9\u0400-\u042f]",
    "digits": r"\d",
    "spaces": r" ",
    "line breaks": r"\n",
    "punctuation": r"[^\w\s]",
    "characters outside ASCII": r"[^\x00-\x7f]",
}


def text_features(texts: Sequence[str]) -> tuple[dict[str, FloatArray], FloatArray, sparse.csr_array]:
    """Plain traits, a few topics, and the count of each word in each text."""
    lengths = np.array([len(text) for text in texts], dtype=float).clip(min=1)
    packed = np.array([len(zlib.compress(text.encode(errors="replace"))) for text in texts])
    traits = {"length": lengths, "variety (size when compressed)": packed / lengths}
    for name, pattern in SHARES.items():
        traits[f"the share of {name}"] = np.array([len(re.findall(pattern, text)) for text in texts]) / lengths
    counts = sparse.csr_array(CountVectorizer(token_pattern=WORD, dtype=np.float32).fit_transform(texts))
    weights = weighted(counts)
    return traits, randomized_svd(weights, min(TOPICS, *weights.shape), random_state=0)[0], counts


def weighted(counts: sparse.csr_array) -> sparse.csr_array:
    return sparse.csr_array(TfidfTransformer(sublinear_tf=True).fit_transform(counts))


def ease_of_words(counts: sparse.csr_array, folds: IntArray) -> FloatArray:
    """The mean log-probability of each text's words, by their frequency in the other folds."""
    ease = np.empty(len(folds))
    for fold in np.unique(folds):
        inside: BoolArray = folds == fold
        seen, own = counts[np.flatnonzero(~inside)].sum(axis=0) + 0.5, counts[np.flatnonzero(inside)]
        ease[inside] = own @ np.log(seen / seen.sum()) / own.sum(axis=1).clip(min=1)
    return ease
