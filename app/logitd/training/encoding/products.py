"""Listing the products that `degree` adds."""

import math
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations_with_replacement

from logitd.errors import Refusal
from logitd.model.terms.factor import Factor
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


def products(
    numbers: Sequence[Factor], binary: Collection[Factor], degree: int
) -> Iterator[tuple[Factor, ...]]:
    """Those in `binary` hold only 0 and 1, so that their powers would repeat them."""
    for size in range(2, degree + 1):
        for factors in combinations_with_replacement(numbers, size):
            if not any(factor in binary and factors.count(factor) > 1 for factor in factors):
                yield factors
