"""A model's effects, ranked, with as many points as a reader can use."""

import math
from functools import cache
from itertools import chain, product
from typing import Any, NamedTuple

import numpy as np

from logitd.core.arrays import Floats, Integers
from logitd.core.inference.covariance import Z_95
from logitd.model.effects.components import Component, EffectAxis, components_of
from logitd.model.effects.grids import Grid, axis_kind, level_grid, number_grid, word_grid
from logitd.model.effects.lines import LineGrid, Lines
from logitd.model.effects.rows import EffectRows
from logitd.model.features.text import Text
from logitd.model.model import Model
from logitd.model.terms.plain import Linear
from logitd.schemas.reports.effects import DEFAULT_EFFECTS, MOST_EFFECTS, Effects

MOST_POINTS = 10_000
# Along each axis, by the number of axes. A straight line has points only to show where rows lie.
AXIS_POINTS = {1: 50, 2: 14, 3: 6, 4: 4}
LINE_POINTS = 12


class _Surface(NamedTuple):
    """A component on its grid."""

    values: list[tuple[Any, ...]]
    effects: Floats
    shares: list[float | None]
    inputs: dict[str, Any]


def effects_of(model: Model, rows: EffectRows | None = None, root: Floats | None = None) -> Effects:
    """`root` is [k, 1 + p, r]: times its own transpose, the estimates' covariance."""
    if rows is None:
        rows = EffectRows.simulated(model.encoder)
        root = None if model.inference.factor is None else model.inference.factor[None]
    with np.errstate(over="ignore", invalid="ignore"):
        return _Listing(model, rows, root).effects()


class _Listing:
    def __init__(self, model: Model, rows: EffectRows, root: Floats | None) -> None:
        self._model, self._rows, self._root = model, rows, root
        self._b = model.coefficients[: len(model.score_classes)]
        self._lines = Lines(model.encoder, rows)

    def effects(self) -> Effects:
        model, rows, lines = self._model, self._rows, self._lines
        components = components_of(model.encoder, rows, without=lines.terms)
        labels = model.score_classes
        scores = [row for row, label in enumerate(labels) if label != model.reference_class]
        sizes = np.vstack([lines.importances(self._b), *map(self._importance, components)])
        sizes = np.nan_to_num(sizes[:, scores])
        starts = [*lines.places.tolist(), *(each.summands[0].span.start for each in components)]
        ranked = np.lexsort([np.repeat(starts, len(scores)), -sizes.ravel()])[:MOST_EFFECTS]
        owners, places = np.divmod(ranked, len(scores))
        surface, grids = cache(self._surface), self._line_grids(owners[owners < len(lines.names)])
        items, points = [], 0
        listed = zip(owners.tolist(), places.tolist(), sizes.take(ranked).tolist(), strict=True)
        for owner, place, size in listed:
            score, has_points = scores[place], points < MOST_POINTS
            if owner < len(lines.names):
                name = lines.names[owner]
                item: dict[str, Any] = {"name": name, "columns": [name], "kinds": ["number"]}
                own = self._line_points(owner, grids[owner], score) if has_points else []
            else:
                component = components[owner - len(lines.names)]
                item = self._described(component)
                own = self._points(component, surface(component), score) if has_points else []
                size = size if rows.is_training or self._level_shares(component) else None
            items.append(item | {"class": labels[score], "importance": size, "points": own})
            points += len(own)
        return Effects.model_validate({"items": items, "total": sizes.size, "rows": rows.count})

    def _described(self, component: Component) -> dict[str, Any]:
        return {
            "name": "*".join(map(self._name, component.axes)),
            "columns": [axis.column for axis in component.axes],
            "kinds": [self._kind(component, axis) for axis in component.axes],
        }

    def _line_grids(self, ranked: Integers) -> dict[int, LineGrid]:
        """Those past a usual listing have only their ends. Points are most of a wide report."""
        lines = list(dict.fromkeys(ranked.tolist()))
        first, rest = lines[:DEFAULT_EFFECTS], lines[DEFAULT_EFFECTS:]
        grids = chain(self._lines.grids(first, LINE_POINTS), self._lines.grids(rest, 2))
        return dict(zip(lines, grids, strict=False))

    def _line_points(self, line: int, grid: LineGrid, score: int) -> list[dict[str, Any]]:
        place, errors = int(self._lines.places[line]), None
        if self._root is not None and self._has_errors([slice(place, place + 1)], score):
            errors = np.linalg.norm(self._root[score, 1 + place]) * np.abs(grid.distances)
        effects = self._b[score, place] * grid.distances
        return _as_points(grid.points[:, None].tolist(), effects, errors, grid.shares.tolist())

    def _importance(self, component: Component) -> Floats:
        inputs: Any = self._rows.inputs
        shares: Any = self._rows.shares
        if known := self._level_shares(component):
            [(column, variable)] = component.axes
            inputs, shares = {column: {variable: np.arange(len(known))}}, known
        return np.asarray(np.abs(component.at(inputs, self._b)) @ shares)

    def _level_shares(self, component: Component) -> tuple[float, ...]:
        (column, variable), *others = component.axes
        return () if others else self._model.encoder.variables[column][variable].shares

    def _surface(self, component: Component) -> _Surface:
        grids = [self._grid(component, axis) for axis in component.axes]
        sizes = [len(grid.labels) for grid in grids]
        inputs = {component.axes[0].column: grids[0].variables}
        if len(grids) > 1:
            places = np.indices(sizes).reshape(len(sizes), -1)
            inputs = {}
            for axis, grid, at in zip(component.axes, grids, places, strict=True):
                own = {index: values[at] for index, values in grid.variables.items()}
                inputs.setdefault(axis.column, {}).update(own)
        effects = component.at(inputs, self._b)  # type: ignore[arg-type]
        values = list(product(*(grid.labels for grid in grids)))
        return _Surface(values, effects, self._shares(grids, sizes), inputs)

    def _grid(self, component: Component, axis: EffectAxis) -> Grid:
        feature, most = self._model.encoder.by_name[axis.column], AXIS_POINTS[len(component.axes)]
        variable = self._model.encoder.variables[axis.column][axis.variable]
        if isinstance(feature, Text):
            return word_grid(feature, self._b[:, component.summands[0].span], most)
        if variable.shares:
            codes = self._rows.inputs[axis.column][axis.variable]
            return level_grid(variable, axis.variable, codes, most)
        factors = component.factors(axis)
        if len(factors) == 1 and type(factors[0]) is Linear:
            most = min(most, LINE_POINTS)
        return number_grid(feature, variable, factors, self._rows, most)

    def _shares(self, grids: list[Grid], sizes: list[int]) -> list[Any]:
        if len(grids) == 1 and grids[0].shares is not None:
            return list(grids[0].shares.tolist())
        if not self._rows.is_training:
            return [None] * math.prod(sizes)
        cells: Any = grids[0].cells
        for grid, size in zip(grids[1:], sizes[1:], strict=True):
            cells = cells * (size + 1) + grid.cells
        padded = [size + 1 for size in sizes]
        totals = np.bincount(cells, self._rows.shares, math.prod(padded)).reshape(padded)
        return list(totals[(slice(-1),) * len(sizes)].ravel().tolist())

    def _points(self, component: Component, surface: _Surface, score: int) -> list[dict[str, Any]]:
        if not np.isfinite(effects := surface.effects[score]).all():  # An import may overflow.
            return []
        spans, errors = [summand.span for summand in component.summands], None
        if self._root is not None and self._has_errors(spans, score):
            errors = np.linalg.norm(component.at(surface.inputs, self._root[score, 1:].T), axis=0)
        return _as_points(surface.values, effects, errors, surface.shares)

    def _has_errors(self, spans: list[slice], score: int) -> bool:
        errors = self._model.inference.std_errors
        return errors is not None and all(np.isfinite(errors[score, 1:][s]).all() for s in spans)

    def _name(self, axis: EffectAxis) -> str:
        variables = self._model.encoder.variables[axis.column]
        return variables[axis.variable].name if axis.variable else axis.column

    def _kind(self, component: Component, axis: EffectAxis) -> str:
        variable = self._model.encoder.variables[axis.column][axis.variable]
        return axis_kind(variable, component.factors(axis))


def _as_points(
    values: list[Any], effects: Floats, errors: Floats | None, shares: list[Any]
) -> list[dict[str, Any]]:
    lows = highs = [None] * len(effects)
    if errors is not None and np.isfinite(reach := Z_95 * errors).all():
        lows, highs = (effects - reach).tolist(), (effects + reach).tolist()
    figures = zip(values, effects.tolist(), lows, highs, shares, strict=True)
    return [
        {"values": values, "effect": effect, "low": low, "high": high, "share": share}
        for values, effect, low, high, share in figures
    ]
