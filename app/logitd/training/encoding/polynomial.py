"""Choosing the polynomial terms."""

import math
from collections.abc import Mapping
from itertools import combinations_with_replacement

from logitd.errors import Refusal
from logitd.model.features.polynomial import Polynomial
from logitd.schemas.limits import Limits


def check_degree(numeric_count: int, degree: int, limits: Limits) -> None:
    count = math.comb(numeric_count + degree, degree) - 1 - numeric_count
    if count > limits.max_polynomial_terms:
        detail = (
            f"`degree` {degree} on {numeric_count:,} numeric features would add {count:,} terms, "
            f"for {count + numeric_count:,} in all, and may add {limits.max_polynomial_terms:,} "
            "(LOGITD_MAX_POLYNOMIAL_TERMS). Lower `degree`, or list fewer `features`."
        )
        raise Refusal("limit_exceeded", detail)


def fit(binary: Mapping[int, bool], degree: int) -> Polynomial | None:
    """`binary` says, for the index of each numeric feature, whether it holds only 0 and 1."""
    products = tuple(
        product
        for size in range(2, degree + 1)
        for product in combinations_with_replacement(binary, size)
        # A power of such a column is the column again.
        if not any(binary[factor] and product.count(factor) > 1 for factor in product)
    )
    return Polynomial(products) if products else None
