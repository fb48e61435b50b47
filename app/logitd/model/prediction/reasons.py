"""The features that most raised each row's odds, and the words that counted."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa

from logitd.core.arrays import Csr, Floats, Integers

# A feature at its average differs from that by rounding alone.
LEAST_RISE = 1e-9
MOST_WORDS = 10


@dataclass(frozen=True)
class Reasons:
    features: list[str]
    places: Integers
    """[count, n]: positions in `features`, the strongest first, and -1 once there are no more."""

    def lists(self) -> list[list[str]]:
        return [[self.features[at] for at in row if at >= 0] for row in self.places.T.tolist()]

    def columns(self) -> dict[str, pa.Array]:
        names = pa.array(self.features, pa.string())
        ranks = enumerate(self.places, 1)
        return {f"reason_{rank}": names.take(pa.array(at, mask=at < 0)) for rank, at in ranks}


@dataclass(frozen=True)
class WordParts:
    """A text's contribution to each row, by word."""

    vocabulary: Sequence[str]
    parts: Csr

    def strongest(self) -> Iterator[dict[str, float]]:
        for start, end in pairwise(self.parts.indptr.tolist()):
            parts, words = self.parts.data[start:end], self.parts.indices[start:end]
            order = np.argsort(-np.abs(parts), kind="stable")[:MOST_WORDS]
            pairs = zip(words[order].tolist(), parts[order].tolist(), strict=True)
            yield {self.vocabulary[word]: part for word, part in pairs if part}


def strongest_words(texts: Mapping[str, WordParts]) -> Iterator[dict[str, dict[str, float]]]:
    """For each row, by feature. Nothing, if there is no text."""
    for words in zip(*(each.strongest() for each in texts.values()), strict=True):
        yield dict(zip(texts, words, strict=True))


def strongest(rises: Mapping[str, Floats], count: int) -> Reasons:
    """Of equal rises, the earlier feature comes first."""
    table = np.array(list(rises.values()))
    order = np.argsort(-table, axis=0, kind="stable")[:count]
    places = np.full((count, table.shape[1]), -1)
    places[: len(order)] = np.where(np.take_along_axis(table, order, 0) > LEAST_RISE, order, -1)
    return Reasons(list(rises), places)
