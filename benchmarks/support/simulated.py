"""Tables drawn from a known model, with or without a planted fault."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

Columns = dict[str, np.ndarray]

TRUTH = {
    "(Intercept)": -2.0,
    "age": 0.04,
    "score": -0.7,
    "amount": 0.3,
    "flag": 0.5,
    "noise": 0.0,
    "region=north": 0.4,
    "region=south": -0.4,
}


def clean_table(
    random: np.random.Generator, rows: int, extra: Callable[[Columns], object] = lambda _: 0.0
) -> Columns:
    """Rows of the model in TRUTH, with `extra` added to the log-odds."""
    age = random.integers(18, 80, rows)
    columns = {
        "age": age,
        "score": random.normal((age - 50) / 30, 1),
        "amount": random.lognormal(0, 0.8, rows),
        "flag": random.binomial(1, 0.3, rows),
        "noise": random.uniform(size=rows),
    }
    scores = TRUTH["(Intercept)"] + sum(TRUTH[name] * values for name, values in columns.items())
    region = random.choice(["east", "north", "south"], rows, p=[0.5, 0.3, 0.2])
    scores += sum(TRUTH[f"region={name}"] * (region == name) for name in ("north", "south"))
    return columns | {"region": region, "y": random.binomial(1, expit(scores + extra(columns)))}


def margin_truth(table: Columns, term: str) -> float:
    """The true model's average marginal effect on these rows."""
    columns = table | {
        name: table["region"] == name.removeprefix("region=") for name in TRUTH if "=" in name
    }
    columns["(Intercept)"] = 1.0

    def chances(**changed) -> np.ndarray:
        return expit(sum(TRUTH[name] * (columns | changed)[name] for name in TRUTH))

    if term in ("flag", "region=north", "region=south"):
        base = {name: 0 for name in TRUTH if name.split("=")[0] == term.split("=")[0]}
        return float(np.mean(chances(**base | {term: 1}) - chances(**base)))
    return TRUTH[term] * float(np.mean(chances() * (1 - chances())))


def effect_truth(table: Columns, column: str, value: float | str) -> float:
    if column != "region":
        return TRUTH[column] * (value - table[column].mean())
    levels = [name for name in TRUTH if "=" in name]
    mean = sum(
        TRUTH[name] * np.mean(table[column] == name.removeprefix("region=")) for name in levels
    )
    return TRUTH.get(f"region={value}", 0.0) - mean


def _separated(random: np.random.Generator, rows: int) -> Columns:
    table = clean_table(random, rows)
    return table | {"rare": table["y"] * random.binomial(1, 0.1, rows)}


def _collinear(random: np.random.Generator, rows: int) -> Columns:
    table = clean_table(random, rows)
    return table | {"echo": table["score"] + random.normal(0, 0.15, rows)}


def _curved(random: np.random.Generator, rows: int) -> Columns:
    return clean_table(random, rows, lambda columns: 0.6 * (columns["score"] ** 2 - 1))


def _interacting(random: np.random.Generator, rows: int) -> Columns:
    return clean_table(random, rows, lambda columns: 1.8 * columns["score"] * columns["flag"])


def _few_events(random: np.random.Generator, rows: int) -> Columns:
    return clean_table(random, rows) | {"y": random.permutation(rows) < 25}


def _copied(random: np.random.Generator, rows: int) -> Columns:
    order = random.permutation(np.arange(rows) % (rows * 9 // 10))
    return {name: values[order] for name, values in clean_table(random, rows).items()}


def _leaking(random: np.random.Generator, rows: int) -> Columns:
    table = clean_table(random, rows)
    slips = random.random(rows) < 0.01
    return table | {"closed": np.where(table["y"] != slips, "paid", "open")}


# By the code of the warning that each should get: the table, and the columns to be named.
FAULTS = {
    "separation": (_separated, {"rare"}),
    "collinear": (_collinear, {"score", "echo"}),
    "nonlinear": (_curved, {"score"}),
    "missed_interaction": (_interacting, {"score", "flag"}),
    "few_events": (_few_events, {"y"}),
    "dependent_rows": (_copied, set()),
    "leakage": (_leaking, {"closed"}),
}
