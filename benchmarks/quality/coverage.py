"""On simulated tables: how often intervals hold the truth, and how often warnings are right."""

from collections import Counter

import numpy as np
from scipy.special import expit

from benchmarks.support.harness import print_table
from benchmarks.support.simulated import FAULTS, TRUTH, clean_table, effect_truth, margin_truth
from benchmarks.support.simulated_targets import CUTS, TARGETS
from logitd.core.metrics.comparison import Observations, log_loss_difference, roc_auc_difference
from logitd.model.describe import coefficient_table
from tests.support.training import fit, warning_codes

TABLES = 1_000
FAULTY_TABLES = 100
SIZES = (300, 1_000, 3_000, 300, 1_000, 30_000, 500, 2_000)
DIFFERENCES = {"log_loss": log_loss_difference, "roc_auc": roc_auc_difference}


def main() -> None:
    covered: Counter[str] = Counter()
    alarms: Counter[str] = Counter()
    for seed in range(TABLES):
        table = clean_table(np.random.default_rng(seed), SIZES[seed % len(SIZES)])
        trained = fit(table, penalty="none", validation="holdout")
        alarms.update(warning.code for warning in trained.report.summary.warnings)
        for item in coefficient_table(trained.model)["items"]:
            covered[item["term"]] += item["ci_low"] <= TRUTH[item["term"]] <= item["ci_high"]
        for margin in trained.report.margins.items:
            truth = margin_truth(table, margin.term)
            covered[f"Margin of {margin.term}"] += margin.ci_low <= truth <= margin.ci_high
        for effect in trained.report.effects.items:
            first = effect.points[0]
            truth = effect_truth(table, effect.name, first.values[0])
            covered[f"Effect of {effect.name}, first point"] += first.low <= truth <= first.high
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
    print()
    print_table(
        ["Paired difference", "Rows", "95% interval holds the truth"],
        [
            [name, f"{rows:,}", f"{paired_coverage(difference, rows):.1%}"]
            for name, difference in DIFFERENCES.items()
            for rows in (300, 1_000, 3_000)
        ],
    )
    for kind in TARGETS:
        print()
        print_table([f"Target: {kind}", "Share of tables"], of_target(kind))


def of_target(kind: str) -> list[list[str]]:
    draw, fields, code = TARGETS[kind]
    truth, counts = TRUTH | CUTS, Counter[str]()
    fields = fields | {"penalty": "none", "validation": "none"}
    for seed in range(TABLES):
        trained = fit(draw(np.random.default_rng(seed), (300, 1_000, 3_000)[seed % 3]), **fields)
        for item in coefficient_table(trained.model)["items"]:
            holds = item["ci_low"] <= truth[item["term"]] <= item["ci_high"]
            counts[f"The 95% interval of {item['term']} holds the truth"] += holds
        counts.update(f"{each.code} on a clean table" for each in trained.report.summary.warnings)
    faulty = (draw(np.random.default_rng(seed), 1_000, 0.5) for seed in range(FAULTY_TABLES))
    hits = sum(code in warning_codes(fit(table, **fields)) for table in faulty)
    lines = [[name, f"{count / TABLES:.1%}"] for name, count in counts.items()]
    return [*lines, [f"{code} where it was planted", f"{hits / FAULTY_TABLES:.0%}"]]


def two_models(
    random: np.random.Generator, rows: int
) -> tuple[Observations, np.ndarray, np.ndarray]:
    """Outcomes, and the probabilities of the true model and of one that lacks a feature."""
    a, b = random.normal(size=(2, rows))
    true, lesser = a + 0.5 * b - 1, a - 1
    sample = Observations(random.binomial(1, expit(true)), np.ones(rows))
    return sample, expit([-true, true]), expit([-lesser, lesser])


def paired_coverage(difference, rows: int) -> float:
    random = np.random.default_rng(rows)
    truth = difference(*two_models(random, 2_000_000)).difference
    intervals = [difference(*two_models(random, rows)) for _ in range(2 * TABLES)]
    return float(np.mean([each.ci_low <= truth <= each.ci_high for each in intervals]))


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
