"""The columns that are not features, as vectors over the whole table, and which rows are used."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from logitd.core.arrays import Flags, Floats, Integers, class_totals
from logitd.errors import Refusal
from logitd.model.columns.frame import ColumnSpec, is_missing
from logitd.model.columns.level_counts import count_levels, merge_levels
from logitd.model.columns.levels import Levels
from logitd.schemas.base import Notice
from logitd.schemas.limits import Limits
from logitd.schemas.params import TrainParams
from logitd.tables.cells.cells import quoted
from logitd.training.inputs.classes import (
    check_class_count,
    check_classes_repeat,
    check_two_class_parameters,
    positive_class,
)
from logitd.training.inputs.missing import (
    MOST_NAMED,
    costliest_columns,
    find_missing,
    refuse_missing,
)
from logitd.training.inputs.order import class_order
from logitd.training.inputs.request import Roles
from logitd.training.inputs.shards import Shards
from logitd.training.inputs.trials import CLASSES, Counts

WHY_LEFT_OUT = {
    "no_target": "no target",
    "zero_weight": "a weight of zero",
    "no_trials": "no trials",
    "missing_feature": "a missing feature",
}
LARGEST_WEIGHT = 1e100


@dataclass(frozen=True)
class Selection:
    """Some rows, and what each counts for. Both vectors are over the whole table."""

    rows: Flags
    weights: Floats | None

    @property
    def count(self) -> int:
        return int(np.count_nonzero(self.rows))

    @property
    def weight(self) -> float:
        return self.count if self.weights is None else float(self.weights.sum(where=self.rows))

    @overload
    def of(self, values: NDArray[Any]) -> NDArray[Any]: ...
    @overload
    def of(self, values: None) -> None: ...
    def of(self, values: NDArray[Any] | None) -> NDArray[Any] | None:
        """These rows' entries of a vector over the whole table, if there is one."""
        return values if values is None or self.rows.all() else values.compress(self.rows)

    def narrowed(self, kept: Flags) -> "Selection":
        """`kept` has a flag for each of the selected rows."""
        if len(kept) == len(self.rows):
            return Selection(kept, self.weights)
        rows = self.rows.copy()
        rows[self.rows] = kept
        return Selection(rows, self.weights)

    def at(self, indices: Integers) -> "Selection":
        """`indices` are among the selected rows."""
        kept = np.zeros(self.count, bool)
        kept[indices] = True
        return self.narrowed(kept)


@dataclass(frozen=True)
class Outcomes:
    """With `trials`, the vectors are over two copies of the table, as `trials.py` lays them out."""

    classes: tuple[str, ...]
    """Two classes are the negative one, then the positive one. Ordered ones rise."""
    used: Flags
    labels: Integers
    weights: Floats | None
    offset: Floats | None
    groups: Integers | None
    order: Floats | None
    left_out: dict[str, int]
    warnings: list[Notice]
    counts: Counts | None = None

    @property
    def table_rows(self) -> int:
        return len(self.used if self.counts is None else self.counts.trials)

    def rows_of_table(self, rows: Flags) -> int:
        """How many of the table's rows these are."""
        return int(np.count_nonzero(rows.reshape(-1, self.table_rows).any(axis=0)))

    @property
    def all_rows(self) -> Selection:
        return Selection(self.used, self.weights)

    def class_counts(self, rows: Flags) -> Integers:
        return class_totals(Selection(rows, None).of(self.labels), len(self.classes))


def read_outcomes(shards: Shards, roles: Roles, params: TrainParams, limits: Limits) -> Outcomes:
    target, counts = shards.column(roles.target), None
    weights, offset, order, trials = (
        None if spec is None else np.concatenate(shards.column(spec))
        for spec in (roles.weights, roles.offset, roles.order_by, roles.trials)
    )
    reasons = {"no_target": np.concatenate([is_missing(part) for part in target])}
    if roles.trials and trials is not None:
        counts = Counts.of(np.concatenate(target), trials, (roles.target.name, roles.trials.name))
        reasons["no_trials"] = counts.trials == 0
    if weights is not None:
        reasons["zero_weight"] = weights == 0
    usable, gaps = leave_out(reasons)[0], Counter[str]()
    if params.missing_rule == "error":
        refuse_missing(shards, roles.features, usable)
    elif params.missing_rule == "drop":
        reasons["missing_feature"], gaps = find_missing(shards, roles.features, usable)
    used, left_out = leave_out(reasons)
    for spec, values in ((roles.offset, offset), (roles.order_by, order)):
        if spec and values is not None:
            check_present(values, used, spec.name)
    if roles.weights and weights is not None:
        check_weights(weights, used, roles.weights.name)
        if params.weight_kind == "sampling" and used.any():
            # Only their ratios mean anything, so they are made to add up to the number of rows.
            weights = np.maximum(weights / weights.mean(where=used), np.finfo(float).tiny)

    why_fewer = _left_out_sentence(left_out) + costliest_columns(gaps)
    costliest = [name for name, _ in gaps.most_common(MOST_NAMED)]
    warning = Notice(code="rows_left_out", columns=costliest, detail=why_fewer)
    warnings = [warning] if left_out else []
    groups = None if roles.group_by is None else _groups(shards, roles.group_by, used)
    if counts:
        labels, weights = counts.as_weighted_rows()
        used = np.tile(used, 2) & (weights > 0)
        check_class_count(roles.target.name, len(np.unique(labels[used])), limits, why_fewer)
        offset, groups, order = map(_twice, (offset, groups, order))
        return Outcomes(
            CLASSES, used, labels, weights, offset, groups, order, left_out, warnings, counts
        )

    classes, labels = _number_levels(shards, target, used)
    check_class_count(roles.target.name, len(classes), limits, why_fewer)
    rows = Selection(used, weights)
    if params.types.get(roles.target.name) != "categorical":
        check_classes_repeat(
            roles.target.name, classes, class_totals(rows.of(labels), len(classes))
        )
    check_two_class_parameters(params, len(classes))
    if params.ordinal:
        ranked, empty = class_order(classes, roles.target.spelling, params)
        classes, warnings = tuple(classes[at] for at in ranked), warnings + empty
        labels = np.argsort(ranked).astype(labels.dtype)[labels]
    elif len(classes) == 2:
        sizes = class_totals(rows.of(labels), 2, rows.of(weights))
        positive, guessed = positive_class(
            classes, sizes.astype(float), roles.target.spelling, params
        )
        warnings += guessed
        if positive == 0:
            classes, labels = classes[::-1], 1 - labels
    return Outcomes(classes, used, labels, weights, offset, groups, order, left_out, warnings)


def leave_out(reasons: dict[str, Flags]) -> tuple[Flags, dict[str, int]]:
    """The rows that no reason applies to, and how many each reason was the first to remove."""
    used = np.ones(len(reasons["no_target"]), bool)
    counts = {}
    for reason, rows in reasons.items():
        if count := int(np.count_nonzero(rows & used)):
            counts[reason] = count
            used &= ~rows
    return used, counts


def check_present(values: Floats, used: Flags, column: str, first_row: int = 0) -> None:
    if (absent := np.isnan(values) & used).any():
        row = first_row + int(absent.argmax()) + 1
        detail = f"Row {row} has no value in {quoted(column)}, which every row needs. Fill it in."
        raise Refusal("missing_value", detail, row, column)


def check_weights(weights: Floats, used: Flags, column: str, first_row: int = 0) -> None:
    check_present(weights, used, column, first_row)
    if (wrong := ((weights < 0) | (weights > LARGEST_WEIGHT)) & used).any():
        index = int(wrong.argmax())
        detail = (
            f"Row {first_row + index + 1} has the weight {weights[index]:g} in {quoted(column)}. "
            f"Weights run from 0 to {LARGEST_WEIGHT:g}."
        )
        raise Refusal("invalid_cell", detail, first_row + index + 1, column)


def _twice(values: NDArray[Any] | None) -> NDArray[Any] | None:
    return None if values is None else np.tile(values, 2)


def _number_levels(
    shards: Shards, parts: Sequence[Levels], used: Flags
) -> tuple[tuple[str, ...], Integers]:
    """The levels that the used rows have, in sort order, and each row's position among them.

    Each is spelt as in the first dataset that has it, so that adding one renames no class.
    """
    pairs = zip(parts, shards.split(used), strict=True)
    counts = [count_levels(p if rows.all() else p[rows.nonzero()[0]], None) for p, rows in pairs]
    datasets = list(map(merge_levels, shards.by_dataset(counts)))
    first = {key: each.levels[at] for each in reversed(datasets) for key, at in each.index.items()}
    respelt = [replace(each, levels=[first[key] for key in each.keys]) for each in datasets]
    found = merge_levels(respelt) if respelt[1:] else datasets[0]
    return tuple(found.levels), np.concatenate([part.recode(found.index) for part in parts])


def _groups(shards: Shards, spec: ColumnSpec, used: Flags) -> Integers:
    levels, groups = _number_levels(shards, shards.column(spec), used)
    alone = (groups < 0) & used
    groups[alone] = len(levels) + np.arange(alone.sum())
    return groups


def _left_out_sentence(left_out: dict[str, int]) -> str:
    counts = ", ".join(f"{count:,} with {WHY_LEFT_OUT[why]}" for why, count in left_out.items())
    return f"Rows were left out of training: {counts}." if counts else ""
