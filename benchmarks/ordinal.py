"""Proportional odds with standard errors, beside statsmodels and, if Rscript is found, R's polr."""

import argparse
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from statsmodels.miscmodels.ordinal_model import OrderedModel

from benchmarks.support.harness import duration, machine, print_table
from logitd.model.describe import coefficient_table
from tests.support.training import fit

CUTS = (-1.5, -0.5, 0.5, 1.5)
POLR = """
table <- read.csv(commandArgs(TRUE)[1])
table$y <- ordered(table$y)
taken <- system.time(fit <- MASS::polr(y ~ ., table, Hess = TRUE))
cat(taken[["elapsed"]], coef(fit))
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--columns", type=int, default=30)
    size = parser.parse_args()
    random = np.random.default_rng(0)
    x = random.normal(size=(size.rows, size.columns)).round(4)
    scores = x @ random.normal(0, 1.5 / size.columns**0.5, size.columns)
    y = np.digitize(scores + random.logistic(size=size.rows), CUTS)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        pd.DataFrame(x).add_prefix("x").assign(y=y).to_csv(path, index=False)
        ours, estimates = sorted((logitd(path) for _ in range(3)), key=lambda run: run[0])[1]
        results = {"statsmodels, L-BFGS, from arrays, no errors": statsmodels(x, y)}
        if rscript := shutil.which("Rscript"):
            results["polr, from a data frame, with errors"] = polr(rscript, path)
    print(f"{machine()}; {size.rows:,} x {size.columns}, {len(CUTS) + 1} classes\n")
    rows = [["logitd, from CSV, with errors, diagnostics and metrics", duration(ours), "", ""]]
    for name, (taken, theirs) in results.items():
        gap = np.abs(theirs - estimates[: size.columns]).max()
        rows.append([name, duration(taken), f"{taken / ours:.1f}x", f"{gap:.0e}"])
    print_table(["Fit", "Time", "Of logitd's", "Largest difference of a coefficient"], rows)


def logitd(path: Path) -> tuple[float, np.ndarray]:
    start = time.perf_counter()
    trained = fit(path, ordinal=True, penalty="none", validation="none")
    items = coefficient_table(trained.model)["items"]
    return time.perf_counter() - start, np.array([item["estimate"] for item in items])


def statsmodels(x: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    """Its errors come from a Hessian by differences, which would take minutes."""
    start = time.perf_counter()
    found = OrderedModel(y, x, distr="logit").fit(method="lbfgs", disp=False, skip_hessian=True)
    return time.perf_counter() - start, found.params[: x.shape[1]]


def polr(rscript: str, path: Path) -> tuple[float, np.ndarray]:
    printed = subprocess.check_output([rscript, "-e", POLR, str(path)], text=True)
    taken, *coefficients = map(float, printed.split())
    return taken, np.array(coefficients)


if __name__ == "__main__":
    main()
