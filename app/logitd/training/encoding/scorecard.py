"""The terms of a scorecard, checked before any row is read."""

from collections.abc import Mapping, Sequence

from logitd.errors import Refusal
from logitd.model.columns.frame import ColumnSpec
from logitd.schemas.datasets import ColumnProfile
from logitd.schemas.params.formula import FactorSpec, TermSpec
from logitd.tables.cells.cells import quoted

_REMEDIES = {
    "numeric": "Give it bands, as `transforms: bins` does, or make it categorical in `types`",
    "date": "Turn it into a number, such as an age in months, or leave it out with `exclude`",
    "text": "Make it categorical in `types`, or leave it out with `exclude`",
}


def scorecard_terms(
    terms: Sequence[TermSpec], features: Sequence[ColumnSpec], columns: Mapping[str, ColumnProfile]
) -> list[TermSpec]:
    """One for each feature. A number with only two values gets a band for each."""
    types, banded = {spec.name: spec.type for spec in features}, list[TermSpec]()
    for factor, *others in terms:
        name, column = factor.column, columns[factor.column]
        if others:
            names = " and ".join(quoted(each.column) for each in (factor, *others))
            detail = f"A `scorecard` has no place for the interaction of {names}. Leave it out."
            raise Refusal("invalid_parameter", detail, column=name)
        is_plain = types[name] == "numeric" and factor.transform is None
        if is_plain and column.distinct in (1, 2) and isinstance(column.max, int | float):
            # Halfway, so that the mean, which stands in for a missing cell, is in the commoner's.
            factor = FactorSpec(name, "bins", (float(column.min or 0) / 2 + column.max / 2,))
        if types[name] != "categorical" and factor.transform != "bins":
            detail = f"A `scorecard` needs bands or levels, and {quoted(name)} has none."
            raise Refusal("invalid_parameter", f"{detail} {_REMEDIES[types[name]]}.", column=name)
        banded.append((factor,))
    return banded
