"""A model in words and tables: its features, a typical row and its coefficients."""

import math
from typing import Any

import numpy as np

from logitd.core.arrays import Flags, Floats, Integers
from logitd.errors import Refusal
from logitd.model.encoder import Encoder
from logitd.model.features.numeric import Numeric
from logitd.model.model import Model
from logitd.model.terms.contrasts import contrasts_of, differences_of
from logitd.model.terms.plain import Indicators
from logitd.schemas.models import CoefficientQuery, FeatureInfo
from logitd.tables.cells.cells import quoted

_EVERY_TERM = CoefficientQuery()


def feature_infos(encoder: Encoder) -> list[FeatureInfo]:
    return [feature.info() for feature in encoder.features]


def typical_row(model: Model) -> dict[str, str | None]:
    """A cell for all that a prediction needs, written as its column writes them."""
    row: dict[str, str | None] = {}
    for feature in model.encoder.features:
        name = feature.spec.name
        if isinstance(feature, Numeric):
            row[name] = _rounded_mean(feature).replace(".", feature.spec.spelling.decimal)
        else:
            typical = feature.info().typical
            row[name] = None if typical is None else str(typical)
    if model.offset:
        row.setdefault(model.offset.name, "0")
    return row


def _rounded_mean(feature: Numeric) -> str:
    """To a hundredth of the range or finer, but with no decimals that whole numbers do not need."""
    low, high, mean = feature.low, feature.high, feature.mean
    if 0 < high - low < math.inf:
        is_whole = float(low).is_integer() and float(high).is_integer() and high - low >= 10
        rounded = round(mean, 0 if is_whole else max(math.ceil(2 - math.log10(high - low)), 0))
        mean = rounded if low < rounded < high else float(f"{mean:.2g}")
    return repr(min(max(mean, low), high) + 0.0).removesuffix(".0")


def coefficient_table(model: Model, query: CoefficientQuery = _EVERY_TERM) -> dict[str, Any]:
    """Shaped as `schemas.models.Coefficients`, but plain: a text model has many thousand terms."""
    inference, family, encoder = model.inference, model.family, model.encoder
    labels, intercepts = model.score_classes, family.intercept_names(model.classes)
    if query.class_ not in (None, *labels):
        raise Refusal("not_found", f"There are no coefficients for {quoted(query.class_)}.")
    terms = np.array([None, *(term.name for term in encoder.regressors)], object)
    theta = np.column_stack([model.intercept, model.coefficients])
    estimates, errors = family.reported(theta), inference.std_errors
    with np.errstate(all="ignore"):
        # Errors are those of the estimates, and a fit that has them holds its references at zero.
        moved = theta if errors is not None else contrasts_of(encoder, theta, model.fit_intercept)
        contrasts = family.reported(moved)
        z = None if errors is None else estimates / errors
        odds = np.exp(np.column_stack([estimates[:, 0], differences_of(encoder, moved)[:, 1:]]))
        ends = inference.ci_low, inference.ci_high
        ratios = [None if each is None else np.exp(each) for each in (contrasts, *ends)]
        scales = np.broadcast_to(np.append(np.nan, _ranges(encoder)), estimates.shape)
        effects, sizes = np.abs(estimates) * scales, np.abs(contrasts) * scales
    tests = z, inference.p_values, *ends
    figures = estimates, contrasts, errors, *tests, odds, *ratios, scales, effects
    reasons = np.full(estimates.shape, None)
    reasons.fill(inference.reason)
    for reason, indices in inference.term_reasons.items():
        reasons.flat[list(indices)] = reason

    items, wanted, references = [], _wanted(encoder, query), _references(encoder, moved)
    for row, shown in _shown(model, sizes, wanted, query.limit):
        label, terms[0] = labels[min(row, len(labels) - 1)], intercepts[row]
        is_reference = label == model.reference_class and len(estimates) > 1
        if is_reference or query.class_ not in (None, label):
            continue
        columns = [
            [None] * len(shown) if values is None else _nullable(values[row, shown])
            for values in figures
        ]
        lines = zip(terms[shown], references[shown], *columns, reasons[row, shown], strict=True)
        items += [dict(zip(_FIELDS, (label, *line), strict=True)) for line in lines]
    total = int(wanted.sum())
    return {"items": items, "total": total, "method": inference.method, "reason": inference.reason}


_FIELDS = (
    *("class", "term", "reference", "estimate", "contrast", "std_error", "z", "p_value"),
    *("ci_low", "ci_high", "odds_ratio", "ratio", "ratio_low", "ratio_high"),
    *("scale", "effect", "reason"),
)


def _wanted(encoder: Encoder, query: CoefficientQuery) -> Flags:
    smooth = [any(f.regressor_kind == "smooth" for f in term.factors) for term in encoder.terms]
    wanted: Flags = ~encoder.repeat(smooth).astype(bool) | query.knots
    if sought := query.search.casefold():
        wanted &= [sought in each.name.casefold() for each in encoder.regressors]
    return wanted


def _shown(
    model: Model, sizes: Floats, wanted: Flags, limit: int | None
) -> list[tuple[int, Integers]]:
    """Rows of theta, each with the positions to list. The intercept's is 0."""
    first, rows = 0 if model.fit_intercept else 1, model.family.coefficient_rows
    places = 1 + np.flatnonzero(wanted)
    if limit is None:
        terms = [places] * rows
    else:
        terms = list(places[np.argsort(-sizes[:rows, places], kind="stable")[:, :limit]])
    if model.family.ordered:  # The cut points come last, as in R.
        return [(0, terms[0]), *((row, np.arange(1)) for row in range(len(sizes)))]
    return [(row, np.append(0, own)[first:]) for row, own in enumerate(terms)]


def _ranges(encoder: Encoder) -> Floats:
    """How far each term varies, so that units drop out. A product has its factors' together."""
    variables = encoder.variables
    return encoder.repeat(
        [
            math.prod(f.extent(variables[f.column][f.variable]) for f in term.factors)
            for term in encoder.terms
        ]
    )


def _references(encoder: Encoder, contrasts: Floats) -> Any:
    """For each column of theta that is a level or a band, the one that its contrast is against."""
    names = np.full(1 + encoder.width, None)
    for term, span in zip(encoder.terms, encoder.spans, strict=True):
        factor, *others = term.factors
        if others or not isinstance(factor, Indicators):
            continue
        if factor.drops_reference or not contrasts[:, 1 + span.start + factor.reference].any():
            variable = encoder.variables[factor.column][factor.variable]
            names[1:][span] = f"{variable.name}={factor.labels(variable)[factor.reference]}"
    return names


def _nullable(values: Floats) -> list[float | None]:
    cells = values.astype(object)
    cells[~np.isfinite(values)] = None
    return list(cells)
