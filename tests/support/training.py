"""Train in this process, by the code that a job runs."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from logitd.model.describe import coefficient_table
from logitd.schemas.datasets import ReadOptions
from logitd.schemas.limits import Limits
from logitd.schemas.params import TrainParams
from logitd.schemas.predictions import PredictOptions
from logitd.tables.reading import read_table
from logitd.training.monitor import Monitor
from logitd.training.pipeline import train
from tests.support.predicting import Predictor

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"


def fit(data, *, start=None, memory=None, monitor=None, **params):
    """`data` is a file, or the columns of a CSV file. The target is `y` unless it is given."""
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if not isinstance(data, Path):
            pd.DataFrame(data).to_csv(scratch / "data.csv", index=False)
            data = scratch / "data.csv"
        table = read_table(data, scratch / "table", ReadOptions(), Limits())
        request = TrainParams.model_validate({"target": "y", **params})
        return train(table, request, Limits(), monitor or Monitor(), scratch, start, memory)


def noisy_table(rows=400, seed=0, intercept=0.0):
    """Two numbers and a category that all bear on a yes-or-no target."""
    rng = np.random.default_rng(seed)
    a, b, group = rng.normal(size=rows), rng.normal(50, 10, rows), rng.integers(0, 3, rows)
    score = intercept + a - (b - 50) / 20 + (group - 1) / 2
    y = (rng.logistic(size=rows) < score).astype(int)
    return pd.DataFrame({"a": a, "b": b, "g": np.array(["p", "q", "r"])[group], "y": y})


def estimates(trained):
    """By term for two classes, and by class and term for more."""
    items = coefficient_table(trained.model)["items"]
    if trained.model.positive_class is not None:
        return {item["term"]: item["estimate"] for item in items}
    return {(item["class"], item["term"]): item["estimate"] for item in items}


def predictions(trained, data):
    frame = pd.DataFrame(data)
    rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    return Predictor(trained.model).many(rows, PredictOptions())


def positive_probabilities(trained, data):
    positive = trained.model.positive_class
    return np.array([answer["probabilities"][positive] for answer in predictions(trained, data)])


def warning_codes(trained):
    return {warning.code: warning for warning in trained.report.summary.warnings}
