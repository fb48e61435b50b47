"""TF-IDF of words and word pairs, from an Arrow column to a matrix, beside scikit-learn."""

from functools import partial

import numpy as np
import pyarrow as pa
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.support.harness import duration, machine, median_seconds, print_table
from logitd.model.columns.frame import ColumnSpec
from logitd.model.columns.reading import read_frame
from logitd.model.columns.vocabulary import MAX_VOCABULARY
from logitd.schemas.datasets import CellFormat
from logitd.schemas.limits import Limits
from logitd.schemas.params import TrainParams
from logitd.training.encoding.encoder import fit_encoder, summarize
from logitd.training.encoding.listing import list_terms

TEXTS = 50_000
LATIN, CYRILLIC = "abcdefghijklmnopqrstuvwxyz", "абвгдежзиклмнопрстуфхцчшщыэюя"
# The mean number of words, and the alphabet.
WORKLOADS = {"messages": (15, LATIN), "reviews": (80, LATIN), "Cyrillic messages": (15, CYRILLIC)}


def made_up_texts(length: int, alphabet: str) -> list[str]:
    """Words follow Zipf's law, as those of real prose do."""
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list(alphabet), size)) for size in rng.integers(2, 10, 40_000)]
    shares = 1 / np.arange(1, len(words) + 1)
    ends = (1 + rng.poisson(length - 1, TEXTS)).cumsum()
    drawn = rng.choice(np.array(words, object), ends[-1], p=shares / shares.sum())
    return [" ".join(text).capitalize() + "." for text in np.split(drawn, ends[:-1])]


def ours(batch: pa.RecordBatch) -> object:
    specs = [ColumnSpec("text", "text", CellFormat())]
    frame = read_frame(batch, specs)
    terms = list_terms(specs, TrainParams(), {})
    summaries = summarize(frame, specs, None)
    return fit_encoder([summaries], terms, TrainParams(), Limits(), None, None).encode(frame)


def theirs(texts: list[str]) -> object:
    vectorizer = TfidfVectorizer(ngram_range=(1, 2), min_df=2, max_features=MAX_VOCABULARY)
    return vectorizer.fit_transform(texts)


def main() -> None:
    rows = []
    for name, (length, alphabet) in WORKLOADS.items():
        texts = made_up_texts(length, alphabet)
        batch = pa.record_batch({"text": texts})
        taken = median_seconds({"ours": partial(ours, batch), "theirs": partial(theirs, texts)}, 3)
        ratio = f"{taken['theirs'] / taken['ours']:.1f}x"
        rows.append([f"{TEXTS:,} {name}", length, *map(duration, taken.values()), ratio])
    print(machine(), end="\n\n")
    print_table(["Texts", "Words each", "logitd", "TfidfVectorizer", "Ratio"], rows)


if __name__ == "__main__":
    main()
