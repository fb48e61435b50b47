"""A feature is what training learned of a column. It reads cells as variables, for terms to use."""

from functools import reduce
from operator import or_
from typing import TYPE_CHECKING

from logitd.model.features.base import Feature
from logitd.model.features.categorical import Categorical
from logitd.model.features.date import Date
from logitd.model.features.numeric import Numeric
from logitd.model.features.text import Text
from logitd.schemas.datasets import ColumnType

FEATURES: dict[ColumnType, type[Feature]] = {
    "numeric": Numeric,
    "categorical": Categorical,
    "date": Date,
    "text": Text,
}

if TYPE_CHECKING:
    AnyFeature = Feature
else:  # msgspec decodes a stored feature by the union of its kinds.
    AnyFeature = reduce(or_, FEATURES.values())
