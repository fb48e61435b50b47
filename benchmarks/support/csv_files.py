"""Tables of four shapes and three sizes, each with the target `y`. Names end in their MB as CSV."""

from functools import partial

import numpy as np
import polars as pl

from benchmarks.support.workloads import flights


def numbers(rows, columns, decimals=4):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((columns, rows))
    if decimals:
        x.round(decimals, out=x)
    y = rng.logistic(size=rows) < rng.normal(0, 1.4 / columns**0.5, columns) @ x
    return pl.DataFrame({f"x{at}": cells for at, cells in enumerate(x)} | {"y": y.astype(int)})


def customers(rows):
    """Amounts with gaps, counts, and categories of 4 and of 50 levels."""
    rng, columns, scores = np.random.default_rng(0), {}, np.zeros(rows)
    for at in range(4):
        amounts, counts = rng.lognormal(4, size=rows).round(2), rng.poisson(3, rows)
        scores += rng.normal(0, 0.002) * amounts + rng.normal(0, 0.1) * counts
        amounts[rng.random(rows) < 0.05] = np.nan
        columns |= {f"amount{at}": pl.Series(amounts, nan_to_null=True), f"count{at}": counts}
    plans = ["Month-to-month", "One year", "Two year", "No internet service"]
    for at, levels in enumerate([plans] * 6 + [[f"Region {number}" for number in range(50)]] * 2):
        codes = rng.integers(len(levels), size=rows)
        scores += rng.normal(0, 0.3, len(levels))[codes]
        columns[f"choice{at}"] = pl.Series(levels).gather(codes)
    return pl.DataFrame(columns | {"y": (rng.logistic(size=rows) < scores).astype(int)})


def late_flights():
    table = flights().dropna(subset="arr_delay")
    table = table[["distance", "sched_dep_time", "day", "carrier", "origin", "dest"]].assign(
        month="m" + table["month"].astype(str),
        hour="h" + table["hour"].astype(str),
        y=(table["arr_delay"] > 15).astype(int),
    )
    return pl.from_pandas(table)


TABLES = {
    "tall-10": partial(numbers, 28_000, 50),
    "tall-180": partial(numbers, 500_000, 50),
    "tall-1000": partial(numbers, 2_700_000, 50),
    "digits-200": partial(numbers, 200_000, 50, decimals=None),
    "wide-10": partial(numbers, 2_800, 500),
    "wide-150": partial(numbers, 40_000, 500),
    "widest-180": partial(numbers, 5_000, 5_000),
    "narrow-10": partial(numbers, 270_000, 5),
    "narrow-120": partial(numbers, 3_000_000, 5),
    "flights-10": late_flights,
    "mixed-130": partial(customers, 1_000_000),
}
