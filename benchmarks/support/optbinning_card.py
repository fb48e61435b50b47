"""optbinning's scorecards for the folds in a folder. It runs under optbinning's own Python."""

import json
import sys
import time
from pathlib import Path

import pandas as pd
from optbinning import BinningProcess, Scorecard
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score


def fold(train: Path, test: Path, trend: str) -> tuple[float, float]:
    """The held-out AUC, and the seconds from the file to the card."""
    start = time.perf_counter()
    features = pd.read_csv(train)
    y = features.pop("y")
    numeric = list(features.select_dtypes("number"))
    process = BinningProcess(
        list(features),
        categorical_variables=[name for name in features if name not in numeric],
        binning_fit_params={name: {"monotonic_trend": trend} for name in numeric},
    )
    scale = {"pdo": 20, "odds": 50, "scorecard_points": 600}
    card = Scorecard(process, LogisticRegression(), "pdo_odds", scale, rounding=True)
    # By default a missing value would get no evidence, however much it tells.
    card.fit(features, y, metric_missing="empirical")
    seconds = time.perf_counter() - start
    held_out = pd.read_csv(test)
    return roc_auc_score(held_out.pop("y"), -card.score(held_out)), seconds


if __name__ == "__main__":
    folder, trend = Path(sys.argv[1]), sys.argv[2]
    trains = sorted(folder.glob("*.train.csv"))
    tests = sorted(folder.glob("*.test.csv"))
    print(json.dumps([fold(*pair, trend) for pair in zip(trains, tests, strict=True)]))
