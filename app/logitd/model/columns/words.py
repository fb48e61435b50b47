"""A text column as counts of its words and of its pairs of neighbouring words."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from logitd.core.arrays import Csr, Flags, Integers, Rows

# Scripts that put no space between words. Each letter stands as a word, so that pairs do the work.
_UNSPACED = (
    "\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3"  # Thai, Lao, Myanmar, Khmer
    "\u3005\u3041-\u30fa\u30fc-\u30ff"  # Kana
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Han
)
_SIGNS = "!?$%"
# Punctuation becomes a space, which is several times faster than a regular expression.
_ASCII_FOLDING = bytes(
    ord(char.lower()) if char.isalnum() or char in _SIGNS else ord(" ")
    for char in map(chr, range(128))
).ljust(256)


def spaced_words(text: str) -> str:
    """The words of a text, in lower case, with one space or more between them.

    A word is a run of letters, digits and combining marks. A currency sign, an emoji, or one of
    `!?%` is a word by itself.
    """
    if not text.isascii():
        return " ".join(_find_words()(unicodedata.normalize("NFKC", text).casefold()))
    text = text.encode().translate(_ASCII_FOLDING).decode()
    for sign in _SIGNS:
        if sign in text:
            text = text.replace(sign, f" {sign} ")
    return text


def terms_of(text: str) -> list[str]:
    """One text's words and word pairs, each as often as it occurs."""
    words = spaced_words(text).split()
    return words + [f"{first} {second}" for first, second in pairwise(words)]


@dataclass(frozen=True)
class Words:
    counts: Csr
    """[n, terms]: how often each row holds each term."""
    terms: pa.Array
    missing: Flags

    @classmethod
    def of(cls, texts: Iterable[str | None]) -> Self:
        """What `terms_of` gives for each text, without a Python object for every word."""
        spaced = [None if text is None else spaced_words(text).strip() for text in texts]
        missing = np.array([text is None for text in spaced], bool)
        lists = pc.ascii_split_whitespace(pa.array([t or None for t in spaced], pa.large_string()))
        coded = pc.dictionary_encode(lists.flatten())
        words, ids = coded.dictionary, coded.indices.to_numpy()
        rows = pc.list_parent_indices(lists).to_numpy().astype(np.int32)

        starts = np.flatnonzero(rows[1:] == rows[:-1])
        pair_ids, pairs = _pairs(ids[starts], ids[starts + 1], words)
        places = np.concatenate([rows, rows[starts]]), np.concatenate([ids, pair_ids + len(words)])
        terms = pa.concat_arrays([words, pairs])
        ones = np.ones(len(places[0]), np.int32)
        return cls(sparse.csr_array((ones, places), (len(spaced), len(terms))), terms, missing)

    def __getitem__(self, rows: Rows) -> "Words":
        return Words(self.counts[rows], self.terms, self.missing[rows])


def _pairs(firsts: Integers, seconds: Integers, words: pa.Array) -> tuple[Integers, pa.Array]:
    """Each pair's index among the distinct pairs, and those as text."""
    coded = pc.dictionary_encode(pa.array(firsts.astype(np.int64) << 32 | seconds))
    both = coded.dictionary.to_numpy()
    halves = words.take(both >> 32), words.take(both & 0xFFFFFFFF)
    return coded.indices.to_numpy(), pc.binary_join_element_wise(
        *halves, pa.scalar(" ", words.type)
    )


@cache
def _find_words() -> Callable[[str], list[str]]:
    # `\w` leaves out combining marks, and would cut Hindi or pointed Arabic into pieces.
    categories = [unicodedata.category(chr(code)) for code in range(0x20000)]

    def ranges(*wanted: str) -> str:
        inside = np.array([category in wanted for category in categories])
        edges = np.flatnonzero(np.diff(inside, prepend=False, append=False)).reshape(-1, 2)
        return "".join(f"\\U{start:08x}-\\U{stop - 1:08x}" for start, stop in edges)

    letters, marks = rf"[^\W_{_UNSPACED}]", f"[{ranges('Mn', 'Mc')}]"
    signs = f"[{re.escape(_SIGNS)}{ranges('Sc', 'So')}]"
    # The look-ahead spares most words the long list of marks.
    word = rf"{letters}++(?:(?![\x00-\x7f]){marks}++{letters}*+)*+"
    return re.compile(rf"{word}|(?! )(?:[{_UNSPACED}]{marks}*+|{signs})").findall
