"""Do held-out rows have a copy, or share an id, with rows that the fit saw?"""

import numpy as np
from scipy import sparse

from logitd.core.arrays import Flags, Floats, Integers
from logitd.core.design.matrix import Matrix
from logitd.schemas.datasets import ColumnProfile
from logitd.tables.cells.cells import quoted
from logitd.tables.profiling.identifiers import has_id_name
from logitd.training.diagnostics.finding import Finding, failed, passed, skipped
from logitd.training.diagnostics.sample import Sample
from logitd.training.fitting.fit import Fitted

# Of the held-out rows. Fewer cannot move a metric.
LEAST_COPIED_SHARE = 0.03
LEAST_SHARED_ID_SHARE = 0.1
FEWEST_ROWS = 10
# Copies are this many times commoner than chance matches, and nearly always have the same class.
TIMES_CHANCE = 20
MOST_DISAGREEMENT = 0.02
# With a rare class, so do any two rows. Copies must agree this many times better.
TIMES_AGREEMENT = 10
SCORE_ROUNDING = 1e-9
FEWEST_IDS = 30
MOST_ID_COLUMNS = 3


def independence(fitted: Fitted, sample: Sample) -> Finding:
    if not fitted.data.splits:
        return skipped("No rows were held out.")
    folds = _fold_numbers(fitted)
    copied = _copied_share(fitted, folds, len(sample.rows))
    shared = _shared_ids(fitted, folds)
    figures = {"copied_share": copied, "shared_id_share": shared}
    ids = [name for name, share in shared.items() if share >= LEAST_SHARED_ID_SHARE]
    sentences = [
        f"{shared[name]:.0%} of held-out rows share their {quoted(name)} with a training row. If "
        f"the model is for new ones, set `group_by` to {quoted(name)}."
        for name in ids
    ]
    if copied >= LEAST_COPIED_SHARE:
        sentences.append(
            f"{copied:.0%} of held-out rows are exact copies of training rows. Remove the copies, "
            "or give each set of them an id and name it in `group_by`."
        )
    if not sentences:
        return passed("Few held-out rows, if any, repeat a training row or its id.", **figures)
    sentences.append("As it is, validation may flatter the model.")
    return failed(" ".join(sentences), ids, **figures)


def _fold_numbers(fitted: Fitted) -> Integers:
    """For each row, the split that holds it out, or -1."""
    folds = np.full(len(fitted.selection.rows), -1, np.int8)
    for number, split in enumerate(fitted.data.splits):
        np.putmask(folds, split.test.rows, number)
    return fitted.selection.of(folds)


def _shared_ids(fitted: Fitted, folds: Integers) -> dict[str, float]:
    params = fitted.params
    if params.group_by or params.order_by:  # The user has said how rows belong together.
        return {}
    named = [*(params.features or []), *params.term_columns()]
    used = {params.target, params.weights, params.offset, *named}
    profile = fitted.data.profile
    names = [c.name for c in profile.columns if c.name not in used and _is_id(c, profile.rows)]
    shares = {}
    for name in names[:MOST_ID_COLUMNS]:
        codes = fitted.data.codes(name)
        shares[name] = _held_out_share(_in_other_folds(codes + 1, folds) & (codes >= 0), folds)
    return shares


def _is_id(column: ColumnProfile, rows: int) -> bool:
    """Named like an id, with many values, and not known to be unique."""
    repeats = column.distinct is None or FEWEST_IDS <= column.distinct < rows - column.missing
    return repeats and has_id_name(column.name)


def _copied_share(fitted: Fitted, folds: Integers, size: int) -> float:
    """Zero if the matches are what few distinct values give by chance."""
    rows = _sample_with_copies(fitted.scores, size)
    if len(rows) < FEWEST_ROWS or not _has_ties(fitted.scores[0, rows]):
        return 0.0
    left, right = _half_hashes(fitted.problem.blocks.take(rows).matrix)
    _, patterns, counts = np.unique(left + right, return_inverse=True, return_counts=True)
    share = _held_out_share(_in_other_folds(patterns, folds[rows]), folds[rows])
    if not share or len(counts) < len(rows) / 10:
        return 0.0
    labelled = patterns * len(fitted.classes) + fitted.labels[rows]
    disagreement = (len(np.unique(labelled)) - len(counts)) / (len(rows) - len(counts))
    # By chance, a whole row matches about as often as its two halves both do.
    by_chance = _match_rate(left) * _match_rate(right)
    most = min(MOST_DISAGREEMENT, (1 - _match_rate(fitted.labels[rows])) / TIMES_AGREEMENT)
    copies = disagreement <= most and _match_rate(patterns) > TIMES_CHANCE * by_chance
    return share if copies else 0.0


def _sample_with_copies(scores: Floats, size: int) -> Integers:
    """About `size` rows, with every copy of each: copies have equal scores, up to rounding."""
    count = scores.shape[1]
    if count <= size:
        return np.arange(count)
    hashed = (scores[0] if len(scores) == 1 else scores[0] - scores[-1]) * 9973.0
    return np.flatnonzero(hashed - np.floor(hashed) < size / count)[: 2 * size]


def _has_ties(scores: Floats) -> bool:
    """Without them there is no copy, and the rows need not be fetched."""
    ordered = np.sort(scores)
    return bool((np.diff(ordered) <= SCORE_ROUNDING * (1 + np.abs(ordered[1:]))).any())


def _half_hashes(matrix: Matrix) -> tuple[Integers, Integers]:
    """A number for each row's even features, and one for its odd features."""
    random = np.random.default_rng(0)
    features = [matrix.dense.T, matrix.codes.astype(float)]
    if matrix.sparse is not None:
        words = np.arange(matrix.sparse.shape[1])
        halves = sparse.csr_array((random.random(len(words)), (words, words % 2)), (len(words), 2))
        features.append((matrix.sparse @ halves).toarray().T)
    bits = np.concatenate(features).view(np.uint64)
    # Round numbers differ only in their high bits, which a product alone would push out.
    bits ^= bits >> np.uint64(32)
    bits *= random.integers(2**64, size=(len(bits), 1), dtype=np.uint64) | np.uint64(1)
    bits ^= bits >> np.uint64(29)
    return bits[::2].sum(axis=0), bits[1::2].sum(axis=0)


def _match_rate(values: Integers) -> float:
    """The chance that two different rows have the same value."""
    counts = np.unique(values, return_counts=True)[1]
    return float(counts @ (counts - 1)) / (len(values) * (len(values) - 1))


def _in_other_folds(codes: Integers, folds: Integers) -> Flags:
    """The rows whose code is also in another fold."""
    some_fold = np.empty(codes.max() + 1, folds.dtype)
    some_fold[codes] = folds
    return np.asarray(np.bincount(codes, folds != some_fold[codes])[codes] > 0)


def _held_out_share(marked: Flags, folds: Integers) -> float:
    held_out = marked[folds >= 0]
    return float(held_out.mean()) if held_out.sum() >= FEWEST_ROWS else 0.0
