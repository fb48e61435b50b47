"""The encoder: a model's features and terms together, from a frame to a design matrix or to scores.

Coefficients come in the order of the terms. The matrix keeps its columns by how they are stored
instead, so coefficients are reordered on their way to and from a solver.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import compress, groupby
from typing import Any, get_args

import numpy as np
from scipy import sparse

from logitd.core.arrays import Flags, Floats, Integers
from logitd.core.design.columns import spans
from logitd.core.design.matrix import Matrix
from logitd.model.base import Storable, require
from logitd.model.columns.frame import ColumnSpec, Frame, numeric_names
from logitd.model.features import AnyFeature
from logitd.model.features.base import Feature, Variable, WarnedRows
from logitd.model.features.numeric import Numeric
from logitd.model.terms.factor import Inputs, Storage
from logitd.model.terms.monomials import FEWEST_TERMS, Monomials
from logitd.model.terms.plain import Linear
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
        factors, variables = [f for term in self.terms for f in term.factors], self.variables
        require(factors, "it has no term")
        for factor in factors:
            own = variables.get(factor.column, [])
            suits = 0 <= factor.variable < len(own) and factor.suits(own[factor.variable])
            require(suits, "a factor does not suit its variable")

    @cached_property
    def specs(self) -> tuple[ColumnSpec, ...]:
        return tuple(feature.spec for feature in self.features)

    @cached_property
    def by_name(self) -> dict[str, Feature]:
        return {feature.spec.name: feature for feature in self.features}

    @cached_property
    def variables(self) -> dict[str, list[Variable]]:
        return {feature.spec.name: feature.variables() for feature in self.features}

    @cached_property
    def spans(self) -> list[slice]:
        """Where each term's coefficients lie."""
        return spans(tuple(self._widths.tolist()))

    @property
    def width(self) -> int:
        return int(self.spans[-1].stop)

    @cached_property
    def dense_width(self) -> int:
        """How many of the matrix's columns, from the first, are dense."""
        return int(self._widths @ [storage == "dense" for storage in self._storages])

    @property
    def product_terms(self) -> int:
        """As `LOGITD_MAX_POLYNOMIAL_TERMS` counts them: the numbers that they take in each row."""
        return sum(term.dense_width for term in self.terms if len(term.factors) > 1)

    @cached_property
    def lines(self) -> dict[int, str]:
        """By their place among the terms: those that are a numeric feature's value as it is."""
        numeric = set(numeric_names(self.specs))
        firsts = ((at, t.factors[0]) for at, t in enumerate(self.terms) if len(t.factors) == 1)
        return {
            at: factor.column
            for at, factor in firsts
            if type(factor) is Linear and factor.variable == 0 and factor.column in numeric
        }

    @cached_property
    def regressors(self) -> tuple[Regressor, ...]:
        found, lines, variables = [], self.lines, self.variables
        for at, term in enumerate(self.terms):
            if at in lines:
                found.append(Regressor(lines[at], (lines[at],), "number"))
            else:
                found += term.regressors(variables)
        return tuple(found)

    @cached_property
    def matrix_order(self) -> Integers:
        """The regressor that each column of the matrix holds."""
        order = get_args(Storage)
        return np.argsort(self.repeat(list(map(order.index, self._storages))), kind="stable")

    @cached_property
    def standardized(self) -> Flags:
        """The columns of the matrix that hold measurements."""
        flags = [any(factor.standardized for factor in term.factors) for term in self.terms]
        return self.repeat(flags)[self.matrix_order].astype(bool)

    def repeat(self, values: list[Any]) -> Floats:
        """From a value for each term to one for each coefficient."""
        return np.repeat(values, self._widths)

    def to_matrix_order(self, values: Any) -> Any:
        """From the terms' order, along the last axis."""
        return np.take(values, self.matrix_order, axis=-1)

    def from_matrix_order(self, values: Any) -> Any:
        return np.take(values, np.argsort(self.matrix_order), axis=-1)

    def inputs(self, frame: Frame, warnings: WarnedRows | None = None) -> Inputs:
        """The values of the variables. The rows that deserve a warning are added to `warnings`."""
        return inputs_of(self.features, frame, warnings)

    def encode(self, frame: Frame) -> Matrix:
        """A level that training never saw has no column here, though `scores` knows its average."""
        held = self._held(frame) if len(self.lines) == self.dense_width else None
        return self.matrix(self.inputs(frame), frame.rows, held)

    def matrix(self, inputs: Inputs, rows: int, dense: Floats | None = None) -> Matrix:
        """`dense` is [d, n], if those columns are at hand."""
        stored = self._stored

        def encoded(storage: Storage) -> Iterator[Any]:
            return (part for term in stored[storage] for part in term.encode(inputs))

        if dense is None and len(self.lines) == self.dense_width:
            dense = self._line_values(inputs, rows)
        elif dense is None:
            dense = np.empty((self.dense_width, rows))
            for target, column in zip(dense, encoded("dense"), strict=True):
                target[:] = column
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

    def bulk_scores(self, frame: Frame, b: Floats, intercept: Floats) -> Floats:
        """As `scores` to within rounding, for training, in which the lines are one product."""
        inputs, places = self.inputs(frame), [self.spans[at].start for at in self.lines]
        if (values := self._held(frame)) is None:
            values = self._line_values(inputs, frame.rows)
        # BLAS may round two equal rows differently, which would break their tie.
        scores: Floats = np.einsum("kd,dn->kn", b[:, places], values)
        scores += intercept[:, None]
        for summand, span in self._beside_lines:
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

    def _line_values(self, inputs: Inputs, rows: int) -> Floats:
        values = np.array([inputs[name][0] for name in self.lines.values()], float)
        return values.reshape(len(self.lines), rows)

    def _held(self, frame: Frame) -> Floats | None:
        """The lines' values, [lines, n], if the frame holds just those as one array."""
        numbers = frame.numbers
        if numbers and len(numbers.complete) == len(numbers.names):
            return numbers.values if numbers.names == tuple(self.lines.values()) else None
        return None

    @cached_property
    def _beside_lines(self) -> list[tuple[Term | Monomials | Surfaces, slice]]:
        if len(self.lines) == len(self.terms):
            return []
        places = {self.spans[at].start for at in self.lines}
        return [(summand, span) for summand, span in self.summands if span.start not in places]

    @cached_property
    def _widths(self) -> Integers:
        return np.array([term.width for term in self.terms])

    @cached_property
    def _storages(self) -> list[Storage]:
        return [term.storage for term in self.terms]

    @cached_property
    def _stored(self) -> dict[Storage, list[Term]]:
        stored: dict[Storage, list[Term]] = {storage: [] for storage in get_args(Storage)}
        for term, storage in compress(zip(self.terms, self._storages, strict=True), self._widths):
            stored[storage].append(term)
        return stored


def inputs_of(
    features: Iterable[AnyFeature], frame: Frame, warnings: WarnedRows | None = None
) -> dict[str, Any]:
    columns = frame.columns
    complete = frame.numbers.complete if frame.numbers and warnings is None else ()
    inputs = {}
    for feature in features:
        name = feature.spec.name
        is_ready = name in complete and type(feature) is Numeric and not feature.flagged
        inputs[name] = [columns[name]] if is_ready else feature.evaluate(columns[name], warnings)
    return inputs
