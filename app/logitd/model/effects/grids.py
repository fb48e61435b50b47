"""The values of one axis at which an effect is shown."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from logitd.core.arrays import Floats, Integers, ranks_by_row
from logitd.model.effects.rows import EffectRows, single_words, word_shares
from logitd.model.features.base import Feature, Variable
from logitd.model.features.date import YEAR, Date
from logitd.model.features.text import Text
from logitd.model.terms.transforms.bins import Bins
from logitd.schemas.reports.effects import AxisKind


class Grid(NamedTuple):
    labels: list[Any]
    variables: dict[int, Any]
    """The values at the points, of each variable that the axis has."""
    cells: Integers | None
    """The point that each training row is nearest to; one past the last for none."""
    shares: Floats | None = None
    """Where the model knows them."""


def axis_kind(variable: Variable, factors: Sequence[Any]) -> AxisKind:
    if variable.shares:
        return "level"
    if variable.kind == "word":
        return "word"
    if variable.kind == "trend":
        return "date"
    return "band" if all(isinstance(factor, Bins) for factor in factors) else "number"


def level_grid(variable: Variable, index: int, codes: Integers, most: int) -> Grid:
    """The commonest levels, in their own order."""
    shares = np.array(variable.shares)
    shown = np.sort(np.argsort(-shares, kind="stable")[:most])
    points = np.full(len(shares) + 1, len(shown))
    points[shown] = np.arange(len(shown))
    labels = [variable.levels[level] for level in shown]
    return Grid(labels, {index: shown}, points[codes], shares[shown])


def word_grid(feature: Text, b: Floats, most: int) -> Grid:
    """Texts of one word each: those that move the most rows the furthest."""
    shares = word_shares(feature)
    shown = np.argsort(-np.abs(b).max(axis=0) * np.sqrt(shares), kind="stable")[:most]
    labels = [feature.vocabulary[word] for word in shown]
    return Grid(labels, {0: single_words(shown, len(shares))}, None, shares[shown])


def number_grid(
    feature: Feature, variable: Variable, factors: Sequence[Any], rows: EffectRows, most: int
) -> Grid:
    """With a last point for missing, if training saw that."""
    values, *others = rows.inputs[feature.spec.name]
    missing = others[0] if getattr(feature, "flagged", False) else None
    if axis_kind(variable, factors) == "band":
        bounds = np.unique([edge for factor in factors for edge in factor.edges])
        points = np.append(variable.low, bounds)
    else:
        present = values if missing is None else values[~missing]
        points = _spread(variable, present if rows.is_training else None, most)
        bounds = points[:-1] / 2 + points[1:] / 2
    labels = _dates(feature, points) if isinstance(feature, Date) else points.tolist()
    cells: Any = bounds.searchsorted(values, "right") if rows.is_training else None
    if missing is None:
        return Grid(labels, {0: points}, cells)
    if cells is not None:
        cells[missing] = len(points)
    is_missing = np.arange(len(points) + 1) == len(points)
    filled = np.append(points, feature.average()[0])
    return Grid([*labels, None], {0: filled, 1: is_missing}, cells)


def spread_points(low: Floats, high: Floats, values: Floats, most: int) -> Floats:
    """Training values: half at quantiles, for where the rows are, and half evenly spaced.

    For `values` of [d, n] they are [d, most], rising. Infinity fills what a row has too few for.
    """
    ordered = np.column_stack([low, values, high])
    ordered.sort(axis=1)
    steps, last = np.arange(most) / (most - 1), ordered.shape[1] - 1
    places = np.tile((steps * last).astype(int), (len(ordered), 1))
    evenly = low[:, None] + (high - low)[:, None] * steps[2:-1:2]
    places[:, 2:-1:2] = ranks_by_row(ordered, evenly).clip(max=last)
    points = np.sort(np.take_along_axis(ordered, places, axis=1))
    points[:, 1:][points[:, 1:] == points[:, :-1]] = np.inf
    points.sort(axis=1)
    rises, found = ordered[:, 1:] != ordered[:, :-1], np.isfinite(points).sum(axis=1)
    for at in np.flatnonzero((rises.sum(axis=1, dtype=np.int32) < most) | (found < most / 2)):
        own = ordered[at, np.append(True, rises[at])]
        if len(own) > most:  # Where one value holds most rows, as zero may, so do most quantiles.
            spare = np.linspace(0, len(own) - 1, most - found[at]).astype(int)
            own = np.union1d(points[at, : found[at]], own[spare])
        points[at] = np.inf
        points[at, : len(own)] = own
    return points


def _spread(variable: Variable, values: Floats | None, most: int) -> Floats:
    if values is None:
        return np.unique(np.linspace(variable.low, variable.high, most))
    [points] = spread_points(
        np.array([variable.low]), np.array([variable.high]), values[None], most
    )
    return np.asarray(points[points < np.inf])


def _dates(feature: Date, years: Floats) -> list[str]:
    moments = np.round(feature.mean + years * YEAR).astype(np.int64).astype("datetime64[s]")
    return [f"{moment}Z".removesuffix("T00:00:00Z") for moment in moments]
