"""A made-up census, with text, gaps and noisy labels, and a pipeline as a data scientist would write it."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

QUICK = [{"kind": "membership.rmia", "references": 4}]


def people(count, seed):
    """In the south the label is a coin toss, so a model can only get it right by remembering."""
    generator = np.random.default_rng(seed)
    age, hours = generator.integers(18, 80, count), generator.normal(40, 10, count).round(2)
    job, region = generator.choice(["clerk", "nurse", "pilot"], count), generator.choice(["north", "south"], count)
    is_rich = np.where((region == "south") & (age > 30), generator.random(count) < 0.5, (age > 60) | (job == "pilot"))
    hours = np.where(generator.random(count) < 0.05, np.nan, hours)
    columns = {"age": age, "hours": hours, "job": job, "region": region, "income": np.where(is_rich, "high", "low")}
    return pd.DataFrame(columns)


def pair(frame):
    return frame.drop(columns="income"), frame.income


def pipeline(frame, last=None):
    numbers = (SimpleImputer(), make_column_selector(dtype_include="number"))
    columns = make_column_transformer(numbers, remainder=OneHotEncoder(handle_unknown="ignore"))
    return make_pipeline(columns, RandomForestClassifier(10, random_state=0) if last is None else last).fit(
        *pair(frame)
    )
