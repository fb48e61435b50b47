"""Whether the levels in `reference_levels` exist."""

from collections.abc import Sequence

from logitd.errors import Refusal
from logitd.model.columns.frame import ColumnSpec
from logitd.model.columns.levels import level_index
from logitd.model.encoder import Encoder
from logitd.model.features.categorical import Categorical, find_level
from logitd.schemas.base import suggestion
from logitd.schemas.params import TrainParams
from logitd.tables.cells.cells import listed, quoted

LEVELS_SEARCHED = 1_000


def check_reference(spec: ColumnSpec, level: str, levels: Sequence[str], flagged: bool) -> None:
    if find_level(level, spec, level_index(levels, spec.spelling), flagged) is None:
        hint = suggestion(level, levels[:LEVELS_SEARCHED]) or f" It has {listed(levels, 10)}."
        detail = f"`reference_levels`: {quoted(spec.name)} has no level {quoted(level)}.{hint}"
        raise Refusal("invalid_parameter", detail, column=spec.name)


def check_reference_levels(encoder: Encoder, params: TrainParams) -> None:
    """For the encoder of all rows: a fold may well lack a level."""
    for feature in encoder.features:
        if isinstance(feature, Categorical) and feature.spec.name in params.reference_levels:
            level = params.reference_levels[feature.spec.name]
            check_reference(feature.spec, level, feature.levels, feature.flagged)
