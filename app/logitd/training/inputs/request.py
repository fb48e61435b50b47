"""What each column is used for, decided from the profile alone, before any job exists."""

from dataclasses import dataclass

from logitd.errors import Refusal
from logitd.model.columns.bands import in_order
from logitd.model.columns.frame import ColumnSpec
from logitd.schemas.base import Notice
from logitd.schemas.datasets import ColumnProfile, ColumnType, Profile
from logitd.schemas.limits import Limits
from logitd.schemas.params import TrainParams
from logitd.schemas.params.formula import Formula, TermSpec
from logitd.tables.cells.cells import listed, quoted
from logitd.tables.storage.table import unknown_column
from logitd.training.encoding.checks import check_curves, check_monotone
from logitd.training.encoding.listing import check_terms, list_terms, multiplied
from logitd.training.encoding.products import check_degree, check_products
from logitd.training.encoding.references import check_reference
from logitd.training.encoding.scorecard import scorecard_terms
from logitd.training.inputs.classes import (
    check_class_count,
    check_named_classes,
    check_numeric_target,
    check_two_class_parameters,
)
from logitd.training.inputs.order import class_order
from logitd.training.inputs.trials import CLASSES

# The profile cuts longer ones short.
LONGEST_WHOLE_LEVEL = 200
WHY_LEFT_OUT = {
    "identifier": "they name rows and do not describe them",
    "constant": "they hold the same value in every row",
}


@dataclass(frozen=True)
class Roles:
    target: ColumnSpec
    features: tuple[ColumnSpec, ...]
    terms: list[TermSpec]
    """Without the products of `degree`, which depend on the rows."""
    weights: ColumnSpec | None
    trials: ColumnSpec | None
    offset: ColumnSpec | None
    group_by: ColumnSpec | None
    order_by: ColumnSpec | None
    warnings: list[Notice]


def check_request(profile: Profile, params: TrainParams, limits: Limits) -> Roles:
    if params.target is None:
        raise Refusal("invalid_parameter", "`target` is required: name the column to predict.")
    columns = {column.name: column for column in profile.columns}
    others = [params.target, params.trials, params.weights, params.offset]
    others += [params.group_by, params.order_by]
    wanted = [*(params.features or []), *params.term_columns()]
    named = [*others, *wanted, *params.exclude, *params.types]
    for name in [*named, *params.reference_levels]:
        if name is not None and name not in columns:
            raise unknown_column(name, columns)
    if params.target in [*others[1:], *wanted]:
        detail = f"{quoted(params.target)} is the target, so it cannot have another use as well."
        raise Refusal("invalid_parameter", detail, column=params.target)
    target = columns[params.target]
    target_warnings = _check_target(target, params, limits)

    def spec(name: str | None, kind: ColumnType) -> ColumnSpec | None:
        return None if name is None else _spec(columns[name], kind)

    counts = {name: column.distinct for name, column in columns.items()}
    if params.formula is None:
        features, warnings = _features(columns, params, others)
        terms = list_terms(features, params, counts)
    else:
        features, terms, warnings = _from_formula(params.formula, columns, params, others)
    check_terms(terms, features, counts)
    if params.scorecard:
        terms = scorecard_terms(terms, features, columns)
    check_curves(terms)
    check_monotone(terms, features, params)
    check_products(sum(len(term) > 1 for term in terms), limits)
    if params.degree > 1:
        numbers = [columns[factor.column] for factor in multiplied(terms, features)]
        check_degree(len(numbers), params.degree, limits)
        _check_degree_adds_terms(numbers, params.degree)
    _check_references(columns, features, params)
    used = {*others, *(feature.name for feature in features)}
    warnings += [notice for c in profile.columns if c.name in used for notice in c.warnings]
    return Roles(
        target=_spec(target, "numeric" if params.trials else "categorical"),
        features=features,
        terms=terms,
        weights=spec(params.weights, "numeric"),
        trials=spec(params.trials, "numeric"),
        offset=spec(params.offset, "numeric"),
        group_by=spec(params.group_by, "categorical"),
        order_by=None if params.order_by is None else _order(columns[params.order_by], params),
        warnings=profile.warnings + warnings + target_warnings,
    )


def _check_target(target: ColumnProfile, params: TrainParams, limits: Limits) -> list[Notice]:
    if params.trials:
        check_named_classes(CLASSES, target.spelling, params)
        return []
    distinct, warnings = target.distinct, check_numeric_target(target, params)
    check_class_count(target.name, limits.max_classes + 1 if distinct is None else distinct, limits)
    classes = _all_levels(target)
    if params.missing_rule != "drop" and params.weights is None:  # Else a class may lose its rows.
        check_two_class_parameters(params, distinct or 0)
        if classes and params.ordinal:
            class_order(classes, target.spelling, params)
    if classes:
        check_named_classes(classes, target.spelling, params)
    return warnings


def _features(
    columns: dict[str, ColumnProfile], params: TrainParams, other_uses: list[str | None]
) -> tuple[tuple[ColumnSpec, ...], list[Notice]]:
    excluded = {*params.exclude, *([] if params.features else other_uses)}
    left_out: dict[str, list[str]] = {}
    features = []
    for name in dict.fromkeys(params.features or columns):
        if name in excluded:
            continue
        column = columns[name]
        # An identifier that is given a type, such as a name read as text, is wanted.
        wanted = params.features or (column.left_out == "identifier" and name in params.types)
        if column.left_out and not wanted:
            left_out.setdefault(column.left_out, []).append(name)
        else:
            features.append(_spec(column, params.types.get(name, column.type)))

    warnings = [
        Notice(
            code=reason,
            columns=names,
            detail=f"These columns were left out because {WHY_LEFT_OUT[reason]}. "
            "List one in `features` to use it all the same.",
        )
        for reason, names in left_out.items()
    ]
    if not features:
        found = "".join(f" Left out as {why}: {listed(names)}." for why, names in left_out.items())
        detail = f"No column is left to predict from.{found} Name the ones to use in `features`."
        raise Refusal("no_features", detail)
    return tuple(features), warnings


def _from_formula(
    text: str, columns: dict[str, ColumnProfile], params: TrainParams, other_uses: list[str | None]
) -> tuple[tuple[ColumnSpec, ...], list[TermSpec], list[Notice]]:
    """`.` stands for the features that there would be without a formula."""
    has_dot = Formula(text).has_dot
    others, warnings = _features(columns, params, other_uses) if has_dot else ((), [])
    try:
        terms = Formula(text, [spec.name for spec in others]).terms
    except ValueError as error:
        raise Refusal("invalid_parameter", str(error)) from None
    names = dict.fromkeys(factor.column for term in terms for factor in term)
    if not names:
        raise Refusal("no_features", "`formula` leaves no column to predict from.")
    disputed = [name for name in params.features or [] if name not in names]
    if params.features and not has_dot:
        disputed += [name for name in names if name not in params.features]
    for name in disputed + [name for name in params.exclude if name in names]:
        field = "features" if disputed else "exclude"
        detail = f"`{field}` contradicts `formula` about {quoted(name)}. Leave `{field}` out."
        raise Refusal("invalid_parameter", detail, column=name)
    specs = (_spec(columns[name], params.types.get(name, columns[name].type)) for name in names)
    return tuple(specs), terms, [each for each in warnings if names.keys().isdisjoint(each.columns)]


def _check_degree_adds_terms(numbers: list[ColumnProfile], degree: int) -> None:
    # A power of a column of zeros and ones is that column again.
    if len(numbers) < 2 and all(_all_levels(c) == ["0", "1"] for c in numbers):
        detail = (
            f"`degree` {degree} would add no term: it multiplies numeric features only. Leave it "
            "out, and list the features to multiply in `interactions`."
        )
        raise Refusal("invalid_parameter", detail)


def _check_references(
    columns: dict[str, ColumnProfile], features: tuple[ColumnSpec, ...], params: TrainParams
) -> None:
    categories = {spec.name: spec for spec in features if spec.type == "categorical"}
    for name, level in params.reference_levels.items():
        if name not in categories:
            detail = (
                f"`reference_levels` names {quoted(name)}, which is not a categorical feature. "
                "Leave it out, or make the column categorical in `types`."
            )
            raise Refusal("invalid_parameter", detail, column=name)
        if levels := _all_levels(columns[name]):
            check_reference(categories[name], level, levels, columns[name].missing > 0)


def _all_levels(column: ColumnProfile) -> list[str]:
    """Empty unless the profile shows them all. The job then finds a wrong label by itself."""
    if column.type == "numeric":
        plain = column.distinct == 2 and (column.min, column.max) == (0, 1) and not column.problem
        return ["0", "1"] if plain and column.spelling.numeric else []
    levels = [each.level for each in column.levels if len(each.level) < LONGEST_WHOLE_LEVEL]
    return in_order(levels) if len(levels) == column.distinct else []


def _order(column: ColumnProfile, params: TrainParams) -> ColumnSpec:
    # Numbered ids are levels as a feature, and still give an order.
    ids = column.type == "categorical" and column.spelling.numeric
    kind = params.types.get(column.name, "numeric" if ids else column.type)
    if kind not in ("numeric", "date"):
        detail = (
            f"`order_by` needs numbers or dates, and {quoted(column.name)} is {kind}. "
            "Name another column, or give this one's type in `types`."
        )
        raise Refusal("invalid_parameter", detail, column=column.name)
    return _spec(column, kind)


def _spec(column: ColumnProfile, kind: ColumnType) -> ColumnSpec:
    # Another type may suit a cell. It cannot mend a problem of the whole column, which has no row.
    if column.problem and (kind == column.type or column.problem.row is None):
        raise Refusal.of(column.problem)
    return ColumnSpec(name=column.name, type=kind, spelling=column.spelling)
