"""From the summaries of all parts to an encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from logitd.core.arrays import Floats, Integers
from logitd.errors import Refusal
from logitd.model.columns.frame import ColumnSpec, Frame, numeric_names
from logitd.model.columns.spread import Spread, spread_of
from logitd.model.encoder import Encoder
from logitd.model.features import FEATURES
from logitd.model.features.numeric import Numeric
from logitd.schemas.limits import Limits
from logitd.schemas.params import TrainParams
from logitd.schemas.params.formula import FactorSpec, TermSpec
from logitd.tables.cells.cells import quoted
from logitd.training.encoding.listing import multiplied
from logitd.training.encoding.products import check_products, products
from logitd.training.encoding.terms import ColumnReader, fit_terms

# Solvers add up the squares of a column, which must stay finite.
LARGEST_TERM = 1e140


@dataclass(frozen=True)
class Summaries:
    """Of one part."""

    specs: Sequence[ColumnSpec]
    numbers: Spread
    others: dict[str, Any]
    rows: int
    weight: float


def summarize(frame: Frame, specs: Sequence[ColumnSpec], weights: Floats | None) -> Summaries:
    if weights is not None and not weights.all():
        rows = np.flatnonzero(weights)
        frame, weights = frame.take(rows), weights[rows]
    numbers = frame.numeric(numeric_names(specs))
    spread = (weights is None and numbers.spread) or spread_of(numbers.values, weights)
    others = {
        spec.name: FEATURES[spec.type].summarize(frame.columns[spec.name], weights)
        for spec in specs
        if spec.type != "numeric"
    }
    weight = frame.rows if weights is None else weights.sum()
    return Summaries(specs, spread, others, frame.rows, float(weight))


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
    spreads = [part.numbers for part in parts]
    numeric = Numeric.fit_all([spec for spec in specs if spec.type == "numeric"], spreads)
    features: dict[str, Any] = dict.fromkeys([spec.name for spec in specs])
    features |= {feature.spec.name: feature for feature in numeric}
    for spec in (spec for spec in specs if spec.type != "numeric"):
        summaries = [part.others[spec.name] for part in parts]
        reference = params.reference_levels.get(spec.name)
        features[spec.name] = FEATURES[spec.type].fit(spec, summaries, reference, row_weight)

    if params.degree > 1:
        numbers, known = multiplied(listed, specs), {frozenset(term) for term in listed}
        flags = compress(numeric, np.all([spread.binary for spread in spreads], axis=0))
        added = products(numbers, {FactorSpec(each.spec.name) for each in flags}, params.degree)
        listed = [*listed, *(t for t in added if len(set(t)) < len(t) or frozenset(t) not in known)]
    degrees = {factor.column: len(term) for term in sorted(listed, key=len) for factor in term}
    for feature in numeric:
        _check_size(feature, degrees[feature.spec.name])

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
