"""From a CSV file to a fitted model: one `POST /train`, beside the scripts that people write."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from glum import GeneralizedLinearRegressor
from pyarrow import csv
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.support.harness import duration, machine, median_seconds, print_table
from benchmarks.support.workloads import flights
from tests.support.servers import running_server


def late_flights():
    table = flights().dropna(subset="arr_delay")
    return table[["distance", "sched_dep_time", "day", "carrier", "origin", "dest"]].assign(
        month="m" + table["month"].astype(str),
        hour="h" + table["hour"].astype(str),
        y=(table["arr_delay"] > 15).astype(int),
    )


def numbers():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500_000, 50)).round(4)
    y = rng.logistic(size=len(x)) < x @ rng.normal(0, 0.2, 50)
    return pd.DataFrame(x).add_prefix("x").assign(y=y.astype(int))


def with_scikit_learn(path):
    table = pd.read_csv(path)
    y, numeric = table.pop("y"), table.select_dtypes("number").columns
    encoder = make_column_transformer((StandardScaler(), numeric), remainder=OneHotEncoder())
    make_pipeline(encoder, LogisticRegression(max_iter=1000)).fit(table, y)


def with_glum(path):
    table = csv.read_csv(path).to_pandas(strings_to_categorical=True)
    y = table.pop("y")
    GeneralizedLinearRegressor(family="binomial", alpha=1 / len(y), l1_ratio=0).fit(table, y)


def with_logitd(url, path, validation):
    fields = ["-F", f"file=@{path}", "-F", "target=y", "-F", f"validation={validation}"]
    command = ["curl", "-sf", "--noproxy", "*", "-H", "Prefer: wait=100", *fields, f"{url}/train"]
    assert b'"succeeded"' in subprocess.run(command, capture_output=True, check=True).stdout


def main():
    rows = []
    with tempfile.TemporaryDirectory() as name, running_server(Path(name)) as server:
        for title, make in (("Flights", late_flights), ("500,000 x 50", numbers)):
            path = Path(name) / "table.csv"
            table = pa.Table.from_pandas(make(), preserve_index=False)
            csv.write_csv(table, path, csv.WriteOptions(quoting_style="none"))
            contenders = {
                "logitd": partial(with_logitd, server.url, path, "none"),
                "logitd, with a holdout": partial(with_logitd, server.url, path, "holdout"),
                "pandas and scikit-learn": partial(with_scikit_learn, path),
                "Arrow and glum": partial(with_glum, path),
            }
            times = list(median_seconds(contenders).values())
            file = f"{title}, {path.stat().st_size / 1e6:.0f} MB"
            rows.append([file, *map(duration, times), f"{min(times[2:]) / times[0]:.1f}x"])
    print(machine(), end="\n\n")
    print_table(["File", *contenders, "Faster script / logitd"], rows)


if __name__ == "__main__":
    main()
