"""From the summaries of all parts to an encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from logitd.core.arrays import Floats, Integers
from logitd.errors import Refusal
from logitd.model.columns.frame import ColumnSpec, Frame
from logitd.model.encoder import Encoder
from logitd.model.features import FEATURES
from logitd.model.features.numeric import Numeric
from logitd.schemas.formula import FactorSpec, TermSpec
from logitd.schemas.limits import Limits
from logitd.schemas.params import TrainParams
from logitd.tables.cells.cells import quoted
from logitd.training.encoding.listing import multiplied
from logitd.training.encoding.products import check_degree, check_products, products
from logitd.training.encoding.terms import ColumnReader, fit_terms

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


def fit_encoder(
    parts: Sequence[Summaries],
    listed: Sequence[TermSpec],
    params: TrainParams,
    limits: Limits,
    read: ColumnReader,
    labels: Integers,
) -> Encoder:
    specs, rows = parts[0].specs, sum(part.rows for part in parts)
    row_weight = min(1.0, sum(part.weight for part in parts) / rows) if rows else 1.0
    features, binary = {}, set()
    for index, spec in enumerate(specs):
        summaries = [part.columns[index] for part in parts]
        reference = params.reference_levels.get(spec.name)
        features[spec.name] = FEATURES[spec.type].fit(spec, summaries, reference, row_weight)
        if spec.type == "numeric" and all(summary.binary for summary in summaries):
            binary.add(FactorSpec(spec.name))

    numbers, known = multiplied(listed, specs), {frozenset(term) for term in listed}
    check_degree(len(numbers), params.degree, limits)
    added = products(numbers, binary, params.degree)
    listed = [*listed, *(t for t in added if len(set(t)) < len(t) or frozenset(t) not in known)]
    degrees = {factor.column: len(term) for term in sorted(listed, key=len) for factor in term}
    for name, feature in features.items():
        if isinstance(feature, Numeric):
            _check_size(feature, degrees[name])

    terms = fit_terms(listed, features, params, read, labels)
    encoder = Encoder(tuple(features.values()), tuple(terms))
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
        widest = max(encoder.terms, key=lambda term: term.width)
        names = [factor.column for factor in widest.factors]
        detail = (
            f"The model would have {encoder.width:,} terms, and the limit is {limits.max_terms:,} "
            f"(LOGITD_MAX_TERMS). {' times '.join(map(quoted, names))} alone makes "
            f"{widest.width:,}: leave it out, or group its values first."
        )
        raise Refusal("limit_exceeded", detail, column=names[0])
    check_products(encoder.product_terms, limits)
