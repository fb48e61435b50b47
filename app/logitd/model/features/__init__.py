"""The kinds of feature: one frozen spec each, which says how a column becomes terms.

The column type `date` is the class `Date` in `date.py`, and so on for every `ColumnType`.
"""

from functools import reduce
from importlib import import_module
from operator import or_
from typing import TYPE_CHECKING, get_args

from logitd.model.features.base import Spec
from logitd.schemas.datasets import ColumnType

KINDS: dict[ColumnType, type[Spec]] = {
    name: getattr(import_module(f"{__name__}.{name}"), name.title())
    for name in get_args(ColumnType)
}

if TYPE_CHECKING:
    Feature = Spec
else:  # msgspec decodes a stored feature by the union of its kinds.
    Feature = reduce(or_, KINDS.values())
