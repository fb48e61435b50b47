"""From the summaries of all parts to an encoder."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from logitd.core.arrays import Floats
from logitd.errors import Refusal
from logitd.model.columns.frame import ColumnSpec, Frame
from logitd.model.encoder import Encoder
from logitd.model.features import FEATURES
from logitd.model.features.numeric import Numeric
from logitd.model.terms.plain import plain_factor
from logitd.model.terms.term import Term
from logitd.schemas.limits import Limits
from logitd.schemas.params import TrainParams
from logitd.tables.cells.cells import quoted
from logitd.training.encoding.products import check_degree, products

# Solvers add up the squares of a column, which must stay finite.
LARGEST_TERM = 1e140


@dataclass(frozen=True)
class Summaries:
    """Of one part."""

    specs: Sequence[ColumnSpec]
    columns: list[Any]
    rows: int
    weight: float


def summarize(frame: Frame, specs: Sequence[ColumnSpec], weights: Floats | None) -> Summaries:
    if weights is not None and not weights.all():
        rows = np.flatnonzero(weights)
        frame, weights = frame.take(rows), weights[rows]
    with np.errstate(over="ignore", invalid="ignore"):  # Such sizes are refused once merged.
        columns = [
            FEATURES[spec.type].summarize(frame.columns[spec.name], weights) for spec in specs
        ]
    weight = frame.rows if weights is None else weights.sum()
    return Summaries(specs, columns, frame.rows, float(weight))


def fit_encoder(parts: Sequence[Summaries], params: TrainParams, limits: Limits) -> Encoder:
    specs, rows = parts[0].specs, sum(part.rows for part in parts)
    row_weight = min(1.0, sum(part.weight for part in parts) / rows) if rows else 1.0
    # With no intercept, the first category's levels stand in for it, as they do in R.
    first_category = next((spec for spec in specs if spec.type == "categorical"), None)
    whole = None if params.fit_intercept else first_category

    features, terms, numbers, binary = [], [], [], set()
    for at, spec in enumerate(specs):
        summaries, reference = (
            [p.columns[at] for p in parts],
            params.reference_levels.get(spec.name),
        )
        features.append(feature := FEATURES[spec.type].fit(spec, summaries, reference, row_weight))
        drops_reference = not params.penalized and spec is not whole
        factors = [
            plain_factor(spec.name, index, variable, drops_reference)
            for index, variable in enumerate(feature.variables())
        ]
        terms += [Term((factor,)) for factor in factors]
        if isinstance(feature, Numeric):
            _check_size(feature, params.degree)
            numbers.append(factors[0])
            if all(summary.binary for summary in summaries):
                binary.add(factors[0])

    check_degree(len(numbers), params.degree, limits)
    terms += map(Term, products(numbers, binary, params.degree))
    encoder = Encoder(tuple(features), tuple(terms))
    _check_width(encoder, limits)
    return encoder


def _check_size(feature: Numeric, degree: int) -> None:
    size, limit = max(-feature.low, feature.high), LARGEST_TERM ** (1 / degree)
    if size > limit:
        name = feature.spec.name
        detail = (
            f"Column {quoted(name)} holds a number of size {size:.3g}, and degree {degree} "
            f"takes up to {limit:.0e}. Rescale it, or list it in `na_values` if it means missing."
        )
        raise Refusal("invalid_cell", detail, column=name)


def _check_width(encoder: Encoder, limits: Limits) -> None:
    if encoder.width > limits.max_terms:
        widths = Counter[str]()
        for term in encoder.terms:
            widths[term.factors[0].column] += term.width
        [(name, width)] = widths.most_common(1)
        detail = (
            f"The model would have {encoder.width:,} terms, and the limit is {limits.max_terms:,} "
            f"(LOGITD_MAX_TERMS). {quoted(name)} alone makes {width:,}: `exclude` it, or "
            "group its values first."
        )
        raise Refusal("limit_exceeded", detail, column=name)
