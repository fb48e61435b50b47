"""From the summaries of all parts to an encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from logitd.core.arrays import Floats
from logitd.errors import Refusal
from logitd.model.columns.frame import ColumnSpec, Frame
from logitd.model.encoder import Encoder
from logitd.model.features import KINDS
from logitd.model.features.base import Coding
from logitd.model.features.numeric import Numeric
from logitd.schemas.limits import Limits
from logitd.schemas.params import TrainParams
from logitd.tables.cells.cells import quoted
from logitd.training.encoding import polynomial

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
        columns = [KINDS[spec.type].summarize(frame.columns[spec.name], weights) for spec in specs]
    weight = frame.rows if weights is None else weights.sum()
    return Summaries(specs, columns, frame.rows, float(weight))


def fit_encoder(parts: Sequence[Summaries], params: TrainParams, limits: Limits) -> Encoder:
    specs, rows = parts[0].specs, sum(part.rows for part in parts)
    row_weight = min(1.0, sum(part.weight for part in parts) / rows) if rows else 1.0
    # With no intercept, the first category's levels stand in for it, as they do in R.
    first_category = next((spec for spec in specs if spec.type == "categorical"), None)
    whole = None if params.fit_intercept else first_category

    features, binary = [], {}
    for index, spec in enumerate(specs):
        summaries = [part.columns[index] for part in parts]
        drops_reference = not params.penalized and spec is not whole
        coding = Coding(drops_reference, params.reference_levels.get(spec.name), row_weight)
        features.append(feature := KINDS[spec.type].fit(spec, summaries, coding))
        if isinstance(feature, Numeric):
            _check_size(feature, params.degree)
            binary[index] = all(summary.binary for summary in summaries)

    polynomial.check_degree(len(binary), params.degree, limits)
    encoder = Encoder(tuple(features), polynomial.fit(binary, params.degree))
    _check_width(encoder, limits)
    return encoder


def _check_size(feature: Numeric, degree: int) -> None:
    size, limit = max(-feature.low, feature.high), LARGEST_TERM ** (1 / degree)
    if size > limit:
        name = feature.plan.name
        detail = (
            f"Column {quoted(name)} holds a number of size {size:.3g}, and degree {degree} "
            f"takes up to {limit:.0e}. Rescale it, or list it in `na_values` if it means missing."
        )
        raise Refusal("invalid_cell", detail, column=name)


def _check_width(encoder: Encoder, limits: Limits) -> None:
    if encoder.width > limits.max_terms:
        widths = [span.stop - span.start for span in encoder.spans]
        name = encoder.specs[int(np.argmax(widths))].name
        detail = (
            f"The model would have {encoder.width:,} terms, and the limit is {limits.max_terms:,} "
            f"(LOGITD_MAX_TERMS). {quoted(name)} alone makes {max(widths):,}: `exclude` it, or "
            "group its values first."
        )
        raise Refusal("limit_exceeded", detail, column=name)
