"""Fitting the encoder, from summaries that are made part by part and then merged.

Rows count by their weights, so a whole-number weight is the same as repeating the row, and a row of
weight zero is the same as none.
"""

from logitd.training.encoding.categorical import check_reference, count_levels, merge_levels
from logitd.training.encoding.encoder import (
    check_reference_levels,
    fit_encoder,
    summarize,
)
from logitd.training.encoding.polynomial import check_degree

__all__ = [
    "check_degree",
    "check_reference",
    "check_reference_levels",
    "count_levels",
    "fit_encoder",
    "merge_levels",
    "summarize",
]
