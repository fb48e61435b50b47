"""A factor: a function of one variable, with one or more coefficients.

It states a row as entries: a few positions, each with a value. A number is one entry at position 0;
a level is the value 1 at its own position. The row's score is the sum of the values, each times
what the factor's table of coefficients holds at its position. The same code states the entries of
one row, of a batch, and of an export, whose values are symbols.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Literal

from logitd.core.arrays import Floats
from logitd.model.base import Storable
from logitd.model.features.base import Variable
from logitd.model.terms.operations import BATCH, ROW, Operations

Inputs = Mapping[str, Sequence[Any]]
"""For each feature's name, the values of its variables."""
Entry = tuple[Any, Any]
"""A position and a value."""
ONE = 1.0
"""The value that nothing need be multiplied by."""

Score = Any
"""One row's score: a float for two classes, which is far quicker than an array, else [k]."""
Scorer = tuple[str | None, int, Callable[[Any], Score]]
"""A column, a variable, and a function of its value. With no column, it takes all the `Inputs`."""

Storage = Literal["dense", "codes", "sparse"]
"""`dense`: a value for each coefficient. `codes`: the value 1 for one. `sparse`: anything else."""


class Factor(Storable, frozen=True, tag_field="kind", omit_defaults=True):
    """As it stands, it has one coefficient and takes a number."""

    column: str
    variable: int
    """Which of the feature's variables it reads."""

    storage: ClassVar[Storage] = "dense"
    standardized: ClassVar[bool] = True
    regressor_kind: ClassVar[str | None] = None
    """Where that is not its variable's kind."""

    @property
    def width(self) -> int:
        """How many coefficients it has."""
        return 1

    @property
    def positions(self) -> int:
        """How long its table is."""
        return self.width

    def suits(self, variable: Variable) -> bool:
        return not variable.shares and variable.kind != "word"

    def names(self, variable: Variable) -> list[str]:
        """Of its coefficients."""
        raise NotImplementedError

    def entries(self, inputs: Inputs, ops: Operations) -> list[Entry]:
        raise NotImplementedError

    def basis(self, inputs: Inputs) -> list[Entry]:
        """A batch's entries in the design matrix: each position is a coefficient, or -1 for none.

        They differ from `entries` only where `table` does something.
        """
        return self.entries(inputs, BATCH)

    def table(self, b: Floats) -> Floats:
        """From coefficients to the score at each position, along the last axis."""
        return b

    def baseline(self, b: Floats) -> Floats | None:
        """Along the last axis, what its odds ratios are against. None where that is zero."""
        return None

    def extent(self, variable: Variable) -> float:
        """How far its values vary over the training rows."""
        return 1.0

    def check_domain(self, values: Floats, first_row: int) -> None:
        """Refuse the first value of its variable that it has no entries for."""

    def scorer(self, table: list[Score]) -> Scorer:
        """For one row, where it is a term's only factor."""
        return None, 0, lambda inputs: row_score(self.entries(inputs, ROW), table)


def row_score(entries: Iterable[Entry], table: list[Score]) -> Score:
    total = 0.0
    for position, value in entries:
        total = total + table[position] * value
    return total


def as_scores(table: Floats) -> list[Score]:
    """Each column of [k, m] as a `Score`."""
    return table[0].tolist() if len(table) == 1 else list(table.T.copy())
