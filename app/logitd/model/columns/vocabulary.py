"""Choosing a text feature's vocabulary."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logitd.core.arrays import Floats, Integers
from logitd.model.columns.words import Words

MAX_VOCABULARY = 50_000
# Terms of one row alone teach little and may be personal. Only a tiny table has need of them.
TINY_VOCABULARY = 1_000
# A part hands on only its commonest terms.
MAX_PART_TERMS = 8 * MAX_VOCABULARY
# The parts' terms are merged about this many at a time, which bounds the hash table.
MERGED_TERMS = 2**16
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
    terms, weights, distinct = parts[0].terms[:0], np.empty(0), 0
    for more_terms, more_weights in _merged(parts):
        terms, weights = pa.concat_arrays([terms, more_terms]), np.append(weights, more_weights)
        if (distinct := distinct + len(more_terms)) > TINY_VOCABULARY:
            weights[weights <= 1.5 * row_weight] = 0
        kept = _commonest(terms, weights, MAX_VOCABULARY)
        terms, weights = terms.take(kept), weights[kept]
    order = pc.sort_indices(terms).to_numpy()
    # As if one more row held every term. In rows rather than weights, it is scikit-learn's formula.
    total = sum(part.total for part in parts) + row_weight
    idf = 1 + np.maximum(np.log(total / (weights[order] + row_weight)), 0)
    return terms.take(order).to_pylist(), idf


def _merged(parts: Sequence[TermCounts]) -> Iterator[tuple[pa.Array, Floats]]:
    """Each term once, with its weight in all parts, in one partition after another."""
    if len(parts) == 1:
        yield parts[0].terms, parts[0].weights
        return
    count = min(sum(len(part.terms) for part in parts) // MERGED_TERMS + 1, 256)
    partitions = [_partitions(part.terms, count) for part in parts]
    for number in range(count):
        chosen = [
            (part, np.flatnonzero(partition == number))
            for part, partition in zip(parts, partitions, strict=True)
        ]
        coded = pc.dictionary_encode(pa.concat_arrays([part.terms.take(at) for part, at in chosen]))
        weights = np.concatenate([part.weights[at] for part, at in chosen])
        yield coded.dictionary, np.bincount(coded.indices.to_numpy(), weights).astype(float)


def _partitions(terms: pa.Array, count: int) -> Integers:
    """The same number below `count` for equal terms: a hash of the length and of three bytes."""
    _, offsets, data = terms.buffers()
    edges = np.frombuffer(offsets, np.int64, len(terms) + 1, 8 * terms.offset)
    text, starts, lengths = np.frombuffer(data, np.uint8), edges[:-1], np.diff(edges)
    hashes = lengths
    for place in (0, lengths // 2, lengths - 1):
        hashes = hashes * 263 + text[starts + place]
    return np.asarray(hashes % count, np.uint8)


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
