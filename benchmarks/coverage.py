"""On simulated tables: how often intervals hold the truth, and how often warnings are right."""

from collections import Counter

import numpy as np

from benchmarks.support.harness import print_table
from benchmarks.support.simulated import FAULTS, TRUTH, clean_table
from logitd.model.describe import coefficient_table
from tests.support.training import fit

TABLES = 1_000
FAULTY_TABLES = 100
SIZES = (300, 1_000, 3_000, 300, 1_000, 30_000, 500, 2_000)


def main() -> None:
    covered: Counter[str] = Counter()
    alarms: Counter[str] = Counter()
    for seed in range(TABLES):
        table = clean_table(np.random.default_rng(seed), SIZES[seed % len(SIZES)])
        trained = fit(table, penalty="none", validation="holdout")
        alarms.update(warning.code for warning in trained.report.summary.warnings)
        for item in coefficient_table(trained.model)["items"]:
            covered[item["term"]] += item["ci_low"] <= TRUTH[item["term"]] <= item["ci_high"]
    print(f"{TABLES:,} clean tables of {min(SIZES):,} to {max(SIZES):,} rows\n")
    print_table(
        ["Term", "95% interval holds the truth"],
        [[term, f"{count / TABLES:.1%}"] for term, count in covered.items()],
    )
    print()
    print_table(
        ["Warning", "On clean tables", f"Planted in {FAULTY_TABLES} tables: found, columns right"],
        [[code, f"{alarms[code] / TABLES:.1%}", f"{found(code):.0%}"] for code in FAULTS],
    )


def found(code: str) -> float:
    plant, columns = FAULTS[code]
    hits = 0
    for seed in range(FAULTY_TABLES):
        table = plant(np.random.default_rng(seed), 1_000)
        warnings = fit(table, penalty="none", validation="holdout").report.summary.warnings
        hits += any(each.code == code and set(each.columns) == columns for each in warnings)
    return hits / FAULTY_TABLES


if __name__ == "__main__":
    main()
