"""The sweep's tables, as CSV files. The target is always `y`."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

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
