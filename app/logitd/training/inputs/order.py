"""`ordinal`: the order of the classes."""

from collections import Counter
from collections.abc import Sequence

from logitd.errors import Refusal
from logitd.schemas.base import Notice
from logitd.schemas.datasets import CellFormat
from logitd.schemas.params import TrainParams
from logitd.tables.cells.cells import level_key, listed, plain_number, quoted


def class_order(
    classes: Sequence[str], spelling: CellFormat, params: TrainParams
) -> tuple[list[int], list[Notice]]:
    """The positions of the classes from lowest to highest, and a warning of any with no rows."""
    if len(classes) < 3:
        detail = (
            f"`ordinal` needs three or more classes, and the target has {listed(classes)}. "
            "Leave it out, and name the higher class in `positive_class`."
        )
        raise Refusal("invalid_parameter", detail, column=params.target)
    if not isinstance(params.ordinal, list):
        return _by_number(classes, params), []
    keys = [level_key(label, spelling) for label in params.ordinal]
    positions = {level_key(name, spelling): at for at, name in enumerate(classes)}
    counts = Counter(keys)
    named = list(zip(params.ordinal, keys, strict=True))
    unknown = [label for label, key in named if key not in positions]
    if omitted := [classes[at] for key, at in positions.items() if key not in counts]:
        other = f" It names {listed(unknown)}, which no row has." if unknown else ""
        detail = (
            f"`ordinal` omits {listed(omitted)}.{other} List every class of the "
            "target, from lowest to highest."
        )
        raise Refusal("invalid_parameter", detail, column=params.target)
    if twice := [label for label, key in named if counts[key] > 1]:
        detail = f"`ordinal` names {quoted(twice[0])} twice. List each class once."
        raise Refusal("invalid_parameter", detail, column=params.target)
    detail = (
        f"`ordinal` names {listed(unknown)}, which no row used has. The model has "
        "only the other classes."
    )
    warnings = [Notice(code="empty_class", columns=[params.target], detail=detail)]
    return [positions[key] for key in keys if key in positions], warnings if unknown else []


def _by_number(classes: Sequence[str], params: TrainParams) -> list[int]:
    if words := [name for name in classes if plain_number(name) is None]:
        detail = (
            "`ordinal: true` orders classes by their numbers, and the target has "
            f"{listed(words)}. List them in `ordinal`, from lowest to highest."
        )
        raise Refusal("invalid_parameter", detail, column=params.target)
    return sorted(range(len(classes)), key=lambda at: float(classes[at]))
