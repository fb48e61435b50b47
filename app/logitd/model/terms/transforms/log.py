"""Natural logarithms: of x, and of 1 + x."""

import math
from typing import Any, ClassVar, Self

import numpy as np

from logitd.core.arrays import Floats
from logitd.errors import Refusal
from logitd.model.features.base import Variable
from logitd.model.terms.factor import Entry, Factor, Inputs
from logitd.model.terms.operations import Operations
from logitd.model.terms.transforms.transform import TrainingColumn, Transform
from logitd.tables.cells.cells import quoted


class Log(Factor, Transform, frozen=True, tag="log"):
    usage = '"log"'
    is_number = True
    bound: ClassVar[float] = 0.0
    """Values must be above it."""

    @classmethod
    def fit(cls, column: TrainingColumn, argument: Any) -> Self:
        factor = cls(column.feature.spec.name, 0)
        if column.feature.low <= cls.bound:
            values, weights = column.read()
            factor.check_domain(np.where(weights > 0, values, np.nan), 0)
            detail = f"{quoted(factor.column)} has no value to take the logarithm of. "
            detail += "Leave it out with `exclude`."
            raise Refusal("invalid_parameter", detail, column=factor.column)
        return factor

    def suits(self, variable: Variable) -> bool:
        return variable.kind == "number" and variable.low > self.bound

    def names(self, variable: Variable) -> list[str]:
        return [f"{self.__struct_config__.tag}({variable.name})"]

    def entries(self, inputs: Inputs, ops: Operations) -> list[Entry]:
        return [(0, ops.log(inputs[self.column][self.variable] - self.bound))]

    def extent(self, variable: Variable) -> float:
        return math.log(variable.high - self.bound) - math.log(variable.low - self.bound)

    def check_domain(self, values: Floats, first_row: int) -> None:
        if (outside := values <= self.bound).any():
            at = int(outside.argmax())
            row, advice = first_row + 1 + at, "Correct the value"
            if values[at] == 0:
                advice += ", or train with `log1p`, which takes zeros"
            detail = (
                f"Row {row:,} has {values[at]:g} in {quoted(self.column)}, and "
                f"`{self.__struct_config__.tag}` needs a number above {self.bound:g}. {advice}."
            )
            raise Refusal("invalid_cell", detail, row, self.column)


class Log1p(Log, frozen=True, tag="log1p"):
    usage = '"log1p"'
    bound = -1.0
