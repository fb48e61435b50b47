"""The bands that `bins` chooses."""

import numpy as np
import pytest

from logitd.model.describe import coefficient_table
from logitd.training.encoding.bands import choose_edges
from tests.support.training import fit, noisy_table


def edges(values, labels, direction=0):
    return choose_edges(values, np.ones(len(values)), labels.astype(int), len(values), direction)


def test_they_fall_where_the_rate_changes():
    values = np.repeat(np.arange(20.0), 50)
    rates = np.array([0.1, 0.7, 0.3])[np.digitize(values, [5, 12])]
    labels = np.arange(1000) % 50 < 50 * rates
    assert edges(values, labels) == (5, 12)
    assert edges(values, labels, 1) == (5,)
    assert edges(values, labels, -1) == (12,)
    assert edges(values, np.digitize(values, [3, 9])) == (3, 9)


@pytest.mark.parametrize(
    ("below", "above", "edge"),
    [(0.48, 25 / 51, 0.4901), (-0.5, -25 / 51, -0.4902), (1_234_560, 1_234_567, 1_234_567)],
)
def test_an_edge_has_few_digits_and_parts_the_same_rows(below, above, edge):
    values = np.repeat([below, above], 50)
    assert edges(values, values == above) == (edge,)


@pytest.mark.parametrize("seed", range(12))
def test_they_are_few_and_large_and_in_the_order_asked_for(seed):
    rng, direction = np.random.default_rng(seed), seed % 3 - 1
    values = rng.lognormal(size=3000).round(seed % 4) * (rng.random(3000) < rng.uniform(0.3, 1))
    labels = rng.logistic(size=3000) < 2 * np.sin(values + seed)
    bands = np.digitize(values, edges(values, labels, direction))
    counts = np.bincount(bands)
    assert len(counts) <= 8
    assert counts.min() >= 150
    assert (direction * np.diff(np.bincount(bands, labels) / counts) >= 0).all()


def test_they_have_no_p_values_and_other_terms_keep_theirs():
    table = noisy_table().assign(c=np.tile([1.0, 2.0, 3.0, 4.0], 100))
    trained = fit(table, transforms={"a": "bins", "c": "bins"}, penalty="none")
    for item in coefficient_table(trained.model)["items"]:
        assert (item["p_value"] is None) == item["term"].startswith(("a=[", "c=["))
    assert trained.model.encoder.terms[0].width > 1
