from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from logitd.model.columns import vocabulary as fitting
from logitd.model.columns.reading import frame_of_cells
from logitd.model.columns.words import Words, terms_of
from tests.model.building import encoder_of, spec

TEXT = [spec("t", "text")]


def messages(count, words=400):
    rng = np.random.default_rng(0)
    return [" ".join(f"w{n % words}" for n in rng.zipf(1.3, 12)) for _ in range(count)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Call NOW!! Win $100, it's 50%_off", "call now ! ! win $ 100 it s 50 % off"),
        ("Straße, ПРИВЕТ; cafe\u0301 ＦＵＬＬ £5", "strasse привет café full £ 5"),
        ("हिन्दी में مَرْحَبًا", "हिन्दी में مَرْحَبًا"),
        ("東京abcです。한국어 말", "東 京 abc で す 한국어 말"),
        ("ดีมาก", "ดี ม า ก"),
        ("good👍👍", "good 👍 👍"),
    ],
)
def test_words_in_any_script(text, words):
    assert [term for term in terms_of(text) if " " not in term] == words.split()


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.none() | st.text() | st.text("ab !\t\x1c")))
def test_a_column_counts_what_each_text_holds(texts):
    words = Words.of(texts)
    terms = words.terms.to_pylist()
    for text, counts in zip(texts, words.counts.toarray(), strict=True):
        found = {term: count for term, count in zip(terms, counts, strict=True) if count}
        assert found == Counter(terms_of(text or ""))


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.text(st.characters(max_codepoint=127)))
def test_the_ascii_shortcut_follows_the_general_rule(text):
    assert terms_of(text) == terms_of(text + " —")


def test_tf_idf_is_scikit_learns():
    texts = messages(500)
    encoder = encoder_of({"t": texts}, TEXT)
    reference = TfidfVectorizer(ngram_range=(1, 2), min_df=2).fit(texts)
    assert [term.name for term in encoder.regressors] == [
        f"t:{term}" for term in reference.get_feature_names_out()
    ]
    matrix = encoder.encode(frame_of_cells({"t": texts}, TEXT))
    assert abs(matrix.sparse - reference.transform(texts)).max() < 1e-14
    assert not encoder.standardized.any()


def test_the_vocabulary_keeps_the_commonest_terms(monkeypatch):
    monkeypatch.setattr(fitting, "MAX_VOCABULARY", 200)
    texts = messages(500)
    rows = Counter(term for text in texts for term in set(terms_of(text)))
    expected = sorted(sorted(rows, key=lambda term: (-rows[term], term))[:200])
    for weights in (None, np.full(500, 0.001)):
        assert (
            list(encoder_of({"t": texts[::-1]}, TEXT, weights).features[0].vocabulary) == expected
        )


def test_a_tiny_table_keeps_its_rare_words_but_no_blobs():
    encoder = encoder_of({"t": ["great film", "x" * 500]}, TEXT)
    assert encoder.features[0].vocabulary == ("film", "great", "great film")


def test_two_text_columns_lie_side_by_side():
    columns, specs = {"t": ["a", "b"], "u": ["c", None]}, [*TEXT, spec("u", "text")]
    matrix = encoder_of(columns, specs).encode(frame_of_cells(columns, specs))
    assert matrix.to_dense().tolist() == [[1, 0, 1], [0, 1, 0]]
