"""Choosing a text feature's vocabulary."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logitd.core.arrays import Floats, Integers
from logitd.model.columns.words import Words

MAX_VOCABULARY = 50_000
# Terms of one row alone teach little and may be personal. Only a tiny table has need of them.
TINY_VOCABULARY = 1_000
# A part hands on only its commonest terms, which bounds the memory of merging.
MAX_PART_TERMS = 8 * MAX_VOCABULARY
# Anything longer is a hash or a blob.
MAX_TERM_LENGTH = 100


@dataclass(frozen=True)
class TermCounts:
    terms: pa.Array
    weights: Floats
    """Of the rows that hold each term."""
    total: float
    saw_missing: bool


def count_terms(values: Words, weights: Floats | None) -> TermCounts:
    counts = values.counts
    each_entry = None if weights is None else np.repeat(weights, np.diff(counts.indptr))
    found = np.bincount(counts.indices, each_entry, len(values.terms)).astype(float)
    found[pc.utf8_length(values.terms).to_numpy() > MAX_TERM_LENGTH] = 0
    kept = _commonest(values.terms, found, MAX_PART_TERMS)
    total = float(counts.shape[0] if weights is None else weights.sum())
    return TermCounts(values.terms.take(kept), found[kept], total, bool(values.missing.any()))


def choose_vocabulary(parts: Sequence[TermCounts], row_weight: float) -> tuple[list[str], Floats]:
    """The terms in the order of the alphabet, and the rarity of each."""
    terms, weights = parts[0].terms, parts[0].weights
    if len(parts) > 1:
        coded = pc.dictionary_encode(pa.concat_arrays([part.terms for part in parts]))
        terms, each = coded.dictionary, np.concatenate([part.weights for part in parts])
        weights = np.bincount(coded.indices.to_numpy(), each).astype(float)
    if len(terms) > TINY_VOCABULARY:
        weights = np.where(weights > 1.5 * row_weight, weights, 0)
    kept = _commonest(terms, weights, MAX_VOCABULARY)
    kept = kept[pc.sort_indices(terms.take(kept)).to_numpy()]
    # As if one more row held every term. In rows rather than weights, it is scikit-learn's formula.
    total = sum(part.total for part in parts) + row_weight
    idf = 1 + np.maximum(np.log(total / (weights[kept] + row_weight)), 0)
    return terms.take(kept).to_pylist(), idf


def _commonest(terms: pa.Array, weights: Floats, most: int) -> Integers:
    """The indices of at most so many terms that have weight. Ties go by the alphabet."""
    present = np.flatnonzero(weights)
    if len(present) <= most:
        return present
    least = np.partition(weights, -most)[-most]
    # Sums of fractional weights differ in their last bits where the counts are equal.
    tied = np.isclose(weights, least, rtol=1e-9, atol=0)
    sure, rest = np.flatnonzero((weights > least) & ~tied), np.flatnonzero(tied)
    order = pc.partition_nth_indices(terms.take(rest), most - len(sure)).to_numpy()
    return np.concatenate([sure, rest[order[: most - len(sure)]]])
