import numpy as np

from logitd.model.columns import vocabulary
from logitd.model.columns.vocabulary import choose_vocabulary, count_terms
from logitd.model.columns.words import Words


def test_parts_that_are_merged_in_partitions_give_the_vocabulary_of_the_whole(monkeypatch):
    monkeypatch.setattr(vocabulary, "MAX_VOCABULARY", 200)
    monkeypatch.setattr(vocabulary, "MERGED_TERMS", 100)
    words = np.random.default_rng(0).zipf(1.3, (500, 12)) % 400
    texts = [None, *(" ".join(f"w{n}" for n in row) for row in words), *["東京 é"] * 30]
    whole, *parts = (
        count_terms(Words.of(some), None) for some in (texts, texts[:1], texts[1:90], texts[90:])
    )
    np.testing.assert_equal(choose_vocabulary(parts, 1.0), choose_vocabulary([whole], 1.0))
