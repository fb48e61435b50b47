"""What a transform adds to a factor: the request's argument, and how it is learned."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar

from logitd.core.arrays import Floats
from logitd.model.features.numeric import Numeric
from logitd.model.terms.factor import Factor


@dataclass(frozen=True)
class TrainingColumn:
    feature: Numeric
    drops_reference: bool
    read: Callable[[], tuple[Floats, Floats]]
    """Values and weights, over the whole table. A value is NaN if it is missing or held out, and a
    weight is 0 if its row is not fitted."""
    observations: Callable[[Floats], float]
    """How many independent rows there are in rows of these weights."""
    direction: int
    """1 or -1 if it is `monotone`, else 0."""
    copies: int = 1
    """How many times `read` goes through the table: twice with `trials`, once for each outcome."""


class Transform:
    """To be inherited beside `Factor`."""

    __slots__ = ()

    usage: ClassVar[str]
    """How a request writes it."""
    is_number: ClassVar[bool] = False
    """It gives one number a row, which `degree` may multiply."""
    codes_missing: ClassVar[bool] = False
    """It has a coefficient for missing values, so its feature needs no was-missing term."""

    @staticmethod
    def accepts(argument: Any) -> bool:
        return argument is None

    @staticmethod
    def fewest_values(argument: Any) -> int:
        """How many distinct values a column needs."""
        return 0

    @classmethod
    def fit(cls, column: TrainingColumn, argument: Any) -> Factor:
        raise NotImplementedError


def is_rising(values: tuple[float, ...]) -> bool:
    return all(low < high for low, high in pairwise(values))


def shown(number: float) -> str:
    """In full, as a term's name has it."""
    return repr(number + 0.0).removesuffix(".0")
