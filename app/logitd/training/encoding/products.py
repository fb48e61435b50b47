"""The products that `degree` adds, and the limit on all products."""

import math
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations_with_replacement

from logitd.errors import Refusal
from logitd.schemas.limits import Limits
from logitd.schemas.params.formula import FactorSpec, TermSpec


def check_degree(numeric_count: int, degree: int, limits: Limits) -> None:
    count = math.comb(numeric_count + degree, degree) - 1 - numeric_count
    if count > limits.max_polynomial_terms:
        detail = (
            f"`degree` {degree} on {numeric_count:,} numeric features would add {count:,} terms, "
            f"for {count + numeric_count:,} in all, and may add {limits.max_polynomial_terms:,} "
            "(LOGITD_MAX_POLYNOMIAL_TERMS). Lower `degree`, or keep fewer in `features`."
        )
        raise Refusal("limit_exceeded", detail)


def check_products(count: int, limits: Limits) -> None:
    if count > limits.max_polynomial_terms:
        detail = (
            f"Products would add at least {count:,} terms, and may add "
            f"{limits.max_polynomial_terms:,} (LOGITD_MAX_POLYNOMIAL_TERMS). Ask for fewer "
            "interactions, or give their splines fewer degrees of freedom."
        )
        raise Refusal("limit_exceeded", detail)


def products(
    numbers: Sequence[FactorSpec], binary: Collection[FactorSpec], degree: int
) -> Iterator[TermSpec]:
    """Those in `binary` hold only 0 and 1, so that their powers would repeat them."""
    for size in range(2, degree + 1):
        for factors in combinations_with_replacement(numbers, size):
            if not any(factor in binary and factors.count(factor) > 1 for factor in factors):
                yield factors
