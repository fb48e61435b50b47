"""The sweep's tables, as CSV files. The target is always `y`."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

Maker = Callable[[int], pd.DataFrame]


def mixed(rows: int, classes: int = 2) -> pd.DataFrame:
    """Twelve numbers, one of them skewed and one with gaps, three categories and a date."""
    random = np.random.default_rng(rows)
    numbers = random.normal(size=(rows, 12))
    table = pd.DataFrame(numbers.round(3)).add_prefix("x")
    table["x0"] = np.exp(table["x0"]).round(2)
    table["x1"] = table["x1"].mask(random.random(rows) < 0.05)
    scores = numbers @ random.normal(0, 0.4, (12, classes))
    for name, levels in {"plan": 3, "region": 8, "shop": 30}.items():
        codes = random.integers(0, levels, rows)
        table[name] = np.char.add(name, codes.astype(str))
        scores += random.normal(0, 0.4, (levels, classes))[codes]
    table["day"] = (np.datetime64("2020-01-01") + random.integers(0, 1500, rows)).astype(str)
    return table.assign(y=(scores + random.gumbel(size=scores.shape)).argmax(axis=1))


def many_classes(rows: int) -> pd.DataFrame:
    return mixed(rows, 20)


def stores(count: int) -> pd.DataFrame:
    return mixed(20_000).assign(store=np.char.add("store", (np.arange(20_000) % count).astype(str)))


def curved(rows: int) -> pd.DataFrame:
    """The mixed table's numbers and categories, with bends and two interactions in the odds."""
    table = mixed(rows).drop(columns="day")
    scores = np.log1p(table["x0"]) - np.tanh(table["x1"].fillna(0)) + np.sin(2 * table["x2"])
    scores += table["x3"] * table["x4"] / 2 + (table["plan"] == "plan0") * table["x5"]
    return table.assign(y=scores > np.random.default_rng(0).logistic(1, size=rows))


def _log_odds(table: pd.DataFrame) -> pd.Series:
    return table["x2"] - table["x3"] / 2 + (table["plan"] == "plan0")


def ordered(rows: int) -> pd.DataFrame:
    table = mixed(rows)
    latent = _log_odds(table) + np.random.default_rng(0).logistic(size=rows)
    return table.assign(y=np.digitize(latent, [-2, -0.5, 0.5, 2]))


def grouped(rows: int) -> pd.DataFrame:
    """Successes out of trials."""
    table, random = mixed(rows), np.random.default_rng(0)
    trials = random.integers(1, 40, rows)
    return table.assign(trials=trials, y=random.binomial(trials, expit(_log_odds(table))))


def text(rows: int) -> pd.DataFrame:
    """Twenty words a row, of 20,000 whose frequencies fall as in a language."""
    random = np.random.default_rng(rows)
    words = np.array(["".join(word) for word in random.choice(list("aeioudklmnrst"), (20_000, 6))])
    drawn = np.exp(random.uniform(0, np.log(len(words)), (rows, 20))).astype(int) - 1
    scores = random.normal(0, 0.5, len(words))[drawn].sum(axis=1)
    labels = scores + random.logistic(size=rows) > np.median(scores)
    return pd.DataFrame({"note": map(" ".join, words[drawn].tolist()), "y": labels})


def many_levels(levels: int) -> pd.DataFrame:
    random = np.random.default_rng(levels)
    codes = random.permutation(4 * levels) % levels
    labels = random.logistic(size=len(codes)) < random.normal(size=levels)[codes]
    return pd.DataFrame({"shop": np.char.add("shop", codes.astype(str)), "y": labels})


def wide(columns: int) -> pd.DataFrame:
    random = np.random.default_rng(columns)
    table = pd.DataFrame(random.normal(size=(1000, columns)).round(2)).add_prefix("x")
    return table.assign(y=table["x0"] + table["x1"] > random.logistic(size=1000))


@cache
def csv_file(folder: Path, maker: Maker, size: int) -> Path:
    path = folder / f"{maker.__name__}-{size}.csv"
    maker(size).to_csv(path, index=False)
    return path
