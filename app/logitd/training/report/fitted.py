"""The final fit and the rows behind it: what inference and diagnostics work from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from logitd.core.arrays import Floats, Integers
from logitd.core.problem import Problem, Solution
from logitd.model.encoder import Encoder
from logitd.model.features.base import Term
from logitd.schemas.datasets import Profile
from logitd.schemas.params import TrainParams


@dataclass(frozen=True)
class Fitted:
    """Each vector has one entry for each of the n rows used, in the order of `problem.blocks`."""

    params: TrainParams
    profile: Profile
    encoder: Encoder
    problem: Problem
    solution: Solution
    """As the solver returned it: in the matrix's column order, with no base rate put back."""
    classes: tuple[str, ...]
    """Two classes are the negative one, then the positive one."""
    labels: Integers
    """[n]: indices into `classes`."""
    weights: Floats | None
    """[n]: the `weights` column, without `class_weight`. None of them is zero."""
    offset: Floats | None
    """[n]: the `offset` column."""
    scores: Floats
    """[k, n]: the scores of `solution`, offset included."""
    groups: Integers | None
    """[n]: codes of the `group_by` column, from 0."""
    folds: Integers | None
    """[n]: the fold in which a row was held out, or -1. None if nothing was validated."""
    read_codes: Callable[[str], Integers]
    """Any column of the table as [n] codes: equal cells share one, and a missing cell is -1."""

    @property
    def observations(self) -> float:
        """The rows that count. A frequency weight counts as that many rows."""
        if self.weights is not None and self.params.weight_kind == "frequency":
            return float(self.weights.sum())
        return len(self.labels)

    @cached_property
    def terms(self) -> list[Term]:
        """The term of each column of the matrix."""
        terms = self.encoder.terms
        return [terms[index] for index in self.encoder.column_terms.tolist()]
