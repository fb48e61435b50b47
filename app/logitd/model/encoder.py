"""The encoder: a model's features and terms together, from a frame to a design matrix or to scores.

Coefficients come in the order of the terms. The matrix keeps its columns by how they are stored
instead, so coefficients are reordered on their way to and from a solver.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from typing import Any, get_args

import numpy as np
from scipy import sparse

from logitd.core.arrays import Flags, Floats, Integers
from logitd.core.design.columns import spans
from logitd.core.design.matrix import Matrix
from logitd.model.base import Storable, require
from logitd.model.columns.frame import ColumnSpec, Frame
from logitd.model.columns.stacking import stacked
from logitd.model.features import AnyFeature
from logitd.model.features.base import Variable, WarnedRows
from logitd.model.terms.factor import Inputs, Storage
from logitd.model.terms.monomials import FEWEST_TERMS, Monomials
from logitd.model.terms.sparse_columns import sparse_columns
from logitd.model.terms.surfaces import Surfaces
from logitd.model.terms.term import Regressor, Term


class Encoder(Storable, frozen=True):
    features: tuple[AnyFeature, ...]
    terms: tuple[Term, ...]

    def __post_init__(self) -> None:
        names = len(self.variables)
        require(0 < names == len(self.features), "the features are none, or one is repeated")
        for feature in self.features:
            require(feature.spec.type == feature.__struct_config__.tag, "a type is not its kind's")
        factors = [factor for term in self.terms for factor in term.factors]
        require(factors, "it has no term")
        for factor in factors:
            own = self.variables.get(factor.column, [])
            suits = 0 <= factor.variable < len(own) and factor.suits(own[factor.variable])
            require(suits, "a factor does not suit its variable")

    @cached_property
    def specs(self) -> tuple[ColumnSpec, ...]:
        return tuple(feature.spec for feature in self.features)

    @cached_property
    def variables(self) -> dict[str, list[Variable]]:
        return {feature.spec.name: feature.variables() for feature in self.features}

    @cached_property
    def spans(self) -> list[slice]:
        """Where each term's coefficients lie."""
        return spans(tuple(term.width for term in self.terms))

    @property
    def width(self) -> int:
        return int(self.spans[-1].stop)

    @property
    def product_terms(self) -> int:
        """As `LOGITD_MAX_POLYNOMIAL_TERMS` counts them: the numbers that they take in each row."""
        return sum(term.dense_width for term in self.terms if len(term.factors) > 1)

    @cached_property
    def regressors(self) -> tuple[Regressor, ...]:
        return tuple(each for term in self.terms for each in term.regressors(self.variables))

    @cached_property
    def matrix_order(self) -> Integers:
        """The regressor that each column of the matrix holds."""
        order = get_args(Storage)
        return np.argsort(self.repeat([order.index(t.storage) for t in self.terms]), kind="stable")

    @cached_property
    def standardized(self) -> Flags:
        """The columns of the matrix that hold measurements."""
        flags = [any(factor.standardized for factor in term.factors) for term in self.terms]
        return self.repeat(flags)[self.matrix_order].astype(bool)

    def repeat(self, values: list[Any]) -> Floats:
        """From a value for each term to one for each coefficient."""
        return np.repeat(values, [span.stop - span.start for span in self.spans])

    def to_matrix_order(self, values: Any) -> Any:
        """From the terms' order, along the last axis."""
        return np.take(values, self.matrix_order, axis=-1)

    def from_matrix_order(self, values: Any) -> Any:
        return np.take(values, np.argsort(self.matrix_order), axis=-1)

    def inputs(self, frame: Frame, warnings: WarnedRows | None = None) -> Inputs:
        """The values of the variables. The rows that deserve a warning are added to `warnings`."""
        columns = frame.columns
        return {f.spec.name: f.evaluate(columns[f.spec.name], warnings) for f in self.features}

    def encode(self, frame: Frame) -> Matrix:
        """A level that training never saw has no column here, though `scores` knows its average."""
        return self.matrix(self.inputs(frame), frame.rows)

    def matrix(self, inputs: Inputs, rows: int) -> Matrix:
        stored = self._stored

        def encoded(storage: Storage) -> Iterator[Any]:
            return (part for term in stored[storage] for part in term.encode(inputs))

        dense = stacked(encoded("dense"), sum(t.width for t in stored["dense"]), rows)
        levels = tuple(term.width for term in stored["codes"])
        codes = np.array(list(encoded("codes")), np.int32).reshape(len(levels), rows)
        blocks: list[Any] = []
        for is_text, run in groupby(stored["sparse"], lambda term: term.is_text):
            terms = list(run)
            bases = (term.basis(inputs) for term in terms)
            blocks += bases if is_text else [sparse_columns(bases, [t.width for t in terms])]
        rest = sparse.hstack(blocks, "csr") if len(blocks) > 1 else next(iter(blocks), None)
        return Matrix(dense.T, codes, levels, rest)

    def scores(
        self, frame: Frame, b: Floats, intercept: Floats, warnings: WarnedRows | None = None
    ) -> Floats:
        """[k, n], for coefficients in the terms' order."""
        inputs = self.inputs(frame, warnings)
        scores = np.repeat(intercept[:, None], frame.rows, axis=1)
        for summand, span in self.summands:
            scores += summand.scores(inputs, b[:, span])
        return scores

    def check_domains(self, frame: Frame, first_row: int) -> None:
        """Refuse a value that a factor is not defined for, such as zero under a logarithm."""
        inputs = self.inputs(frame)
        for factor in dict.fromkeys(factor for term in self.terms for factor in term.factors):
            factor.check_domain(inputs[factor.column][factor.variable], first_row)

    def contributions(self, inputs: Inputs, b: Floats) -> Iterator[tuple[str, Floats]]:
        """Parts of the scores, each with its feature. A feature may have several."""
        for summand, span in self.summands:
            yield from summand.contributions(inputs, b[:, span])

    @cached_property
    def summands(self) -> list[tuple[Term | Monomials | Surfaces, slice]]:
        """What a score adds up, in order: the terms, with runs of like products as one."""
        summands: list[Term | Monomials | Surfaces] = []
        for kinds, run in groupby(self.terms, lambda t: (Monomials.takes(t), Surfaces.takes(t))):
            terms, (are_monomials, are_surfaces) = list(run), kinds
            if are_surfaces:
                summands.append(Surfaces(terms))
            elif are_monomials and len(terms) >= FEWEST_TERMS:
                summands.append(Monomials(terms))
            else:
                summands += terms
        return list(zip(summands, spans(tuple(each.width for each in summands)), strict=True))

    @cached_property
    def _stored(self) -> dict[Storage, list[Term]]:
        stored: dict[Storage, list[Term]] = {storage: [] for storage in get_args(Storage)}
        for term, span in zip(self.terms, self.spans, strict=True):
            if span.stop > span.start:
                stored[term.storage].append(term)
        return stored
