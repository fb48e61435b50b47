"""The entries of several terms as one sparse matrix, with no matrix made for each of them."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse

from logitd.core.arrays import Csr, Integers
from logitd.core.design.columns import spans
from logitd.model.terms.factor import Entry


def sparse_columns(terms: Iterable[list[Entry]], widths: Sequence[int]) -> Csr:
    """Each term's entries are as `Factor.basis` gives them. Zeros are kept."""
    codes, values, whole = [], [], True
    for entries, span in zip(terms, spans(tuple(widths)), strict=True):
        for code, value in entries:
            placed = np.add(code, span.start, dtype=np.int32)
            if code.min(initial=0) < 0:
                placed[code < 0], whole = -1, False
            codes.append(placed)
            values.append(np.broadcast_to(value, len(code)))
    rows = len(codes[0])
    kind = np.int32 if rows * len(codes) < 2**31 else np.int64
    indices: Integers = np.stack(codes, axis=1, dtype=kind)
    data = np.stack(values, axis=1, dtype=float)
    shape = rows, sum(widths)
    if whole:
        ends = np.arange(rows + 1, dtype=kind) * len(codes)
        return sparse.csr_array((data.ravel(), indices.ravel(), ends), shape)
    kept = indices >= 0
    ends = np.append(0, kept.sum(axis=1).cumsum()).astype(kind)
    return sparse.csr_array((data[kept], indices[kept], ends), shape)
