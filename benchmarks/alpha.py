"""A job with `alpha: cv`, beside `LogisticRegressionCV` on the job's own grid and folds.

The job starts from a stored table, and also encodes each fold, diagnoses and measures. The peer
starts from a standardized matrix, with its fastest solver. The loss is on fresh rows.
"""

import tempfile
import warnings
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyarrow as pa
from pyarrow import csv
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss

from benchmarks.inference import read, shape, train
from benchmarks.support.harness import duration, machine, median_seconds, print_table, seconds
from logitd.training.fitting import alpha

# Rows, columns, classes and penalty.
CASES = [(1_000, 20, 2, "l2"), (50_000, 60, 2, "l2"), (10_000, 30, 5, "l2"), (3_000, 200, 2, "l1")]
SOLVERS = {"l2": ["lbfgs", "newton-cholesky"], "l1": ["liblinear"]}


def draw(rows: int, width: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Neighbouring columns are correlated, and a fifth of them matter."""
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, width))
    for column in range(1, width):
        x[:, column] = 0.8 * x[:, column - 1] + 0.6 * x[:, column]
    scores = x[:, ::5] @ random.normal(0, 2.5 / width**0.5, (len(range(0, width, 5)), classes))
    return x.round(4), (scores + random.gumbel(size=scores.shape)).argmax(axis=1)


def compare(folder: Path, rows: int, width: int, classes: int, penalty: str) -> list[str]:
    x, y = draw(2 * rows, width, classes)
    columns = {f"x{j}": x[:rows, j] for j in range(width)} | {"y": y[:rows]}
    csv.write_csv(pa.table(columns), folder / "table.csv")
    job = partial(train, read(folder / "table.csv"), penalty=penalty, alpha="cv", folds=5)
    with patch.object(alpha, "kfold", wraps=alpha.kfold) as spy:
        trained = job(validation="none")
    splits = alpha.kfold(*spy.call_args.args)
    alphas = [point.alpha for point in trained.report.path.items]
    folds = [(np.flatnonzero(s.train.rows), np.flatnonzero(s.test.rows)) for s in splits]
    scaled = (x - x[:rows].mean(axis=0)) / x[:rows].std(axis=0)

    def peer(solver: str) -> LogisticRegressionCV:
        return LogisticRegressionCV(
            Cs=1 / (np.array(alphas) * rows),
            l1_ratios=(float(penalty == "l1"),),
            cv=folds,
            scoring="neg_log_loss",
            solver=solver,
        ).fit(scaled[:rows], y[:rows])

    solver = min(SOLVERS[penalty], key=lambda one: seconds(partial(peer, one)))
    runs = {"job": partial(job, validation="none"), "peer": partial(peer, solver), "validated": job}
    ours, theirs, validated = median_seconds(runs, 3).values()
    scores = trained.model.coefficients @ x[rows:].T + trained.model.intercept[:, None]
    shares = trained.model.family.probabilities(scores)
    answers = shares.T, peer(solver).predict_proba(scaled[rows:])
    return [
        f"{shape((rows, width))}, {classes} classes, {penalty}",
        duration(ours),
        f"{duration(theirs)} ({solver})",
        f"{theirs / ours:.1f}x",
        *(f"{log_loss(y[rows:], each):.5f}" for each in answers),
        duration(validated),
    ]


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # The peer stops short at the weakest penalties, and says so.
    header = ["Table", "Job", "Peer", "Speed-up", "Our loss", "Its loss", "Job with validation"]
    with tempfile.TemporaryDirectory() as name:
        print_table(header, [compare(Path(name), *case) for case in CASES])
    print(machine())
