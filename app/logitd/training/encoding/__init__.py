"""Fitting the encoder, from summaries that are made part by part and then merged.

Rows count by their weights, so a whole-number weight is the same as repeating the row, and a row of
weight zero is the same as none.
"""

from logitd.training.encoding.checks import check_curves, check_monotone
from logitd.training.encoding.encoder import fit_encoder, summarize
from logitd.training.encoding.listing import check_terms, list_terms, multiplied
from logitd.training.encoding.products import check_degree, check_products
from logitd.training.encoding.references import check_reference, check_reference_levels

__all__ = [
    "check_curves",
    "check_degree",
    "check_monotone",
    "check_products",
    "check_reference",
    "check_reference_levels",
    "check_terms",
    "fit_encoder",
    "list_terms",
    "multiplied",
    "summarize",
]
