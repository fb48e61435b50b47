"""The encoder: a model's features together, from a frame to a design matrix or to scores.

Terms come in the order of the features, then the polynomial's. The matrix keeps its columns by how
they are stored instead, so coefficients are reordered on their way to and from a solver.
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from logitd.core.arrays import Flags, Floats, Integers
from logitd.core.design.columns import spans
from logitd.core.design.matrix import Matrix
from logitd.model.columns.frame import ColumnSpec, Frame
from logitd.model.columns.stacking import stacked
from logitd.model.features import Feature
from logitd.model.features.base import Regressor, Storage, Stored, WarningCode, require
from logitd.model.features.numeric import Numeric
from logitd.model.features.polynomial import Polynomial

_MATRIX_ORDER: dict[Storage, int] = {"number": 0, "flag": 0, "codes": 1, "sparse": 2}


class Encoder(Stored, frozen=True):
    features: tuple[Feature, ...]
    polynomial: Polynomial | None = None

    def __post_init__(self) -> None:
        names = {spec.name for spec in self.specs}
        require(0 < len(names) == len(self.features), "the features are none, or one is repeated")
        for feature in self.features:
            require(feature.plan.type == feature.__struct_config__.tag, "a type is not its kind's")
        if self.polynomial:
            require(self._numeric.keys() >= set(self.polynomial.inputs), "a factor is not numeric")

    @cached_property
    def specs(self) -> tuple[ColumnSpec, ...]:
        return tuple(feature.plan for feature in self.features)

    @cached_property
    def spans(self) -> list[slice]:
        """Where each feature's terms lie."""
        return spans(tuple(sum(width for _, width in f.layout()) for f in self.features))

    @cached_property
    def polynomial_span(self) -> slice:
        start = self.spans[-1].stop
        return slice(start, start + (len(self.polynomial.products) if self.polynomial else 0))

    @property
    def width(self) -> int:
        return int(self.polynomial_span.stop)

    @cached_property
    def regressors(self) -> tuple[Regressor, ...]:
        terms = [term for feature in self.features for term in feature.terms()]
        if self.polynomial:
            terms += self.polynomial.terms({at: f.plan.name for at, f in self._numeric.items()})
        return tuple(terms)

    @cached_property
    def matrix_order(self) -> Integers:
        """The term that each column of the matrix holds."""
        return np.argsort(self._each_term(_MATRIX_ORDER), kind="stable")

    @cached_property
    def standardized(self) -> Flags:
        """The columns of the matrix that hold measurements."""
        return self._each_term({"number": 1})[self.matrix_order].astype(bool)

    def to_matrix_order(self, values: Any) -> Any:
        """From the terms' order to the matrix's, along the last axis."""
        return np.take(values, self.matrix_order, axis=-1)

    def from_matrix_order(self, values: Any) -> Any:
        return np.take(values, np.argsort(self.matrix_order), axis=-1)

    def encode(self, frame: Frame) -> Matrix:
        """A level that training never saw has no column here, though `scores` knows its average."""
        runs: dict[Storage, list[Any]] = {"number": [], "codes": [], "sparse": []}
        runs["flag"] = runs["number"]
        for feature in self.features:
            found = feature.encode(frame.columns[feature.plan.name])
            for (storage, width), run in zip(feature.layout(), found, strict=True):
                if width:
                    runs[storage].append(run)
        dense = stacked(runs["number"], frame.rows, self.width - self.polynomial_span.start)
        if self.polynomial:
            for rows, values in self.polynomial.runs(self.factor_values(frame)):
                dense[-len(values) :, rows] = values
        codes = np.array(runs["codes"], np.int32).reshape(len(runs["codes"]), frame.rows)
        levels = tuple(width for kind, width in self._layout if kind == "codes" and width)
        blocks = runs["sparse"]
        words = sparse.hstack(blocks, "csr") if len(blocks) > 1 else next(iter(blocks), None)
        return Matrix(dense.T, codes, levels, words)

    def scores(self, frame: Frame, coefficients: Floats, intercept: Floats) -> Floats:
        """[k, n], for coefficients in the terms' order."""
        return self.scores_with_warnings(frame, coefficients, intercept)[0]

    def scores_with_warnings(
        self, frame: Frame, coefficients: Floats, intercept: Floats
    ) -> tuple[Floats, dict[tuple[WarningCode, str], Flags]]:
        """The scores, and the rows that each warning about a feature is for."""
        scores = np.repeat(intercept[:, None], frame.rows, axis=1)
        warnings: dict[tuple[WarningCode, str], Flags] = {}
        for feature, span in zip(self.features, self.spans, strict=True):
            name = feature.plan.name
            part, found = feature.scores(frame.columns[name], coefficients[:, span])
            scores += part
            warnings |= {(code, name): rows for code, rows in found.items() if rows.any()}
        if self.polynomial:
            b = coefficients[:, self.polynomial_span]
            scores += self.polynomial.scores(self.factor_values(frame), b)
        return scores, warnings

    @cached_property
    def factors(self) -> list[Numeric]:
        """The features that the polynomial multiplies."""
        return [self._numeric[at] for at in self.polynomial.inputs] if self.polynomial else []

    def factor_values(self, frame: Frame) -> Floats:
        return np.array([factor.filled(frame.columns[factor.plan.name]) for factor in self.factors])

    @cached_property
    def _numeric(self) -> dict[int, Numeric]:
        return {at: f for at, f in enumerate(self.features) if isinstance(f, Numeric)}

    @cached_property
    def _layout(self) -> list[tuple[Storage, int]]:
        layout = [run for feature in self.features for run in feature.layout()]
        return [*layout, ("number", self.width - self.polynomial_span.start)]

    def _each_term(self, by_storage: dict[Storage, int]) -> Integers:
        kinds, widths = zip(*self._layout, strict=True)
        return np.repeat([by_storage.get(kind, 0) for kind in kinds], widths)
