"""The classes of a target: whether they can be fitted, and which one is positive."""

import re
from collections.abc import Sequence

import numpy as np

from logitd.core.arrays import Floats, Integers
from logitd.errors import Refusal
from logitd.schemas.base import Notice
from logitd.schemas.datasets import CellFormat, ColumnProfile
from logitd.schemas.limits import Limits
from logitd.schemas.params import TrainParams
from logitd.schemas.params.values import DEFAULT_THRESHOLD
from logitd.tables.cells.cells import (
    FALSE_WORDS,
    TRUE_WORDS,
    level_key,
    listed,
    plain_number,
    quoted,
)

YES = TRUE_WORDS | {"positive", "pos", "+"}
NO = FALSE_WORDS | {"negative", "neg", "-1", "none"}
NEGATION = r"(not|non|no|un)[ _.-]?"
# Up to this many distinct values may be grades or codes, however they are written.
FEW_CLASSES = 12
# More whole numbers than this are classes only if they are numbered with hardly a gap.
FEW_CODES = 100
AS_CLASSES = "If they are classes, make the target categorical in `types`."
NUMERIC_USES = (
    "If they are successes out of some number, name that number's column in `trials`. If they are "
    f"grades, set `ordinal`. {AS_CLASSES}"
)


def check_class_count(target: str, count: int, limits: Limits, why_fewer: str = "") -> None:
    if count < 2:
        found = "only one class" if count else "no values"
        detail = f"The target {quoted(target)} has {found} in the rows used; it needs two or more."
        raise Refusal("invalid_target", f"{detail} {why_fewer}".strip(), column=target)
    if count > limits.max_classes:
        detail = (
            f"The target {quoted(target)} has at least {count:,} distinct values, and the limit "
            f"is {limits.max_classes:,} classes (LOGITD_MAX_CLASSES). If it is an amount or an id, "
            "choose another column, or group its values first."
        )
        raise Refusal("invalid_target", detail, column=target)


def check_two_class_parameters(params: TrainParams, count: int) -> None:
    given = {
        "`positive_class`": params.positive_class is not None,
        "`threshold`": params.threshold != DEFAULT_THRESHOLD,
        "`offset`": params.offset is not None,
        "`monotone`": bool(params.monotone) and not params.ordinal,
        "`scorecard`": params.scorecard is not None,
        "Penalty 'firth'": params.penalty == "firth",
    }
    if count > 2 and (name := next((name for name in given if given[name]), None)):
        detail = f"{name} is for two classes, and the target has {count:,}. Leave it out."
        raise Refusal("invalid_parameter", detail, column=params.target)


def check_numeric_target(target: ColumnProfile, params: TrainParams) -> list[Notice]:
    """Shares, counts and grades have an order and a size, which classes do not."""
    if target.type != "numeric" or params.types.get(target.name) == "categorical":
        return []
    if params.ordinal or target.problem or target.min is None or target.distinct in (0, 1, 2):
        return []
    name = quoted(target.name)
    if 0 <= float(target.min) <= float(target.max or 0) <= 1:
        detail = f"The target {name} holds shares between 0 and 1, and not classes. {NUMERIC_USES}"
        raise Refusal("invalid_target", detail, column=target.name)
    detail = f"Each number in the target {name} was fitted as a class, in no order. {NUMERIC_USES}"
    return [Notice(code="numeric_classes", columns=[target.name], detail=detail)]


def check_classes_repeat(target: str, classes: Sequence[str], counts: Integers) -> None:
    """Refuse an amount or an id, whose values are no classes even when there are few."""
    rows, many = int(counts.sum()), len(classes) > FEW_CLASSES
    numeric = None not in map(plain_number, classes)
    if numeric and many and (_are_amounts(classes) or np.mean(counts == 1) > 0.25):
        looks_like = "an amount or an id"
    elif len(classes) == rows > 3 or (many and len(classes) > rows / 2):
        looks_like = "an id or an amount"
    else:
        return
    detail = (
        f"The target {quoted(target)} has {len(classes):,} distinct values in {rows:,} rows, such "
        f"as {listed(classes, 5)}, so it looks like {looks_like} and not like classes. Choose "
        f"another column, or group its values. {NUMERIC_USES if numeric else AS_CLASSES}"
    )
    raise Refusal("invalid_target", detail, column=target)


def positive_class(
    classes: Sequence[str], sizes: Floats, spelling: CellFormat, params: TrainParams
) -> tuple[int, list[Notice]]:
    """Which of two classes is the positive one, and a warning if that was a guess."""
    chosen = set()
    if params.positive_class is not None:
        chosen.add(find_class(params.positive_class, classes, spelling, "positive_class"))
    if params.reference_class is not None:
        chosen.add(1 - find_class(params.reference_class, classes, spelling, "reference_class"))
    if len(chosen) > 1:
        detail = "`positive_class` and `reference_class` name the same class. Leave one out."
        raise Refusal("invalid_parameter", detail)
    if chosen:
        return chosen.pop(), []
    first, second = (name.casefold() for name in classes)
    if _affirms(first, second) != _affirms(second, first):
        return int(_affirms(second, first)), []
    rarer = int(sizes[1] <= sizes[0])
    detail = (
        f"Neither class reads as yes, so the rarer, {quoted(classes[rarer])}, was taken as "
        "positive. Set `positive_class` to choose."
    )
    return rarer, [Notice(code="positive_class_guessed", columns=[params.target], detail=detail)]


def check_named_classes(classes: Sequence[str], spelling: CellFormat, params: TrainParams) -> None:
    weighted = params.class_weight if isinstance(params.class_weight, dict) else {}
    named = [("positive_class", params.positive_class), ("reference_class", params.reference_class)]
    for parameter, label in [*named, *(("class_weight", label) for label in weighted)]:
        if label is not None:
            find_class(label, classes, spelling, parameter)


def find_class(label: str, classes: Sequence[str], spelling: CellFormat, parameter: str) -> int:
    keys = [level_key(name, spelling) for name in classes]
    if (key := level_key(label, spelling)) not in keys:
        detail = f"`{parameter}` names {quoted(label)}, but the classes are {listed(classes, 5)}."
        raise Refusal("invalid_parameter", detail)
    return keys.index(key)


def _are_amounts(numbers: Sequence[str]) -> bool:
    values = np.array(numbers, float)
    scattered = FEW_CODES < len(values) < 0.9 * np.ptp(values)
    return bool(scattered or (values % 1).any())


def _affirms(label: str, other: str) -> bool:
    # Beside 2, a 1 is a code that may mean either. Beside M, an F does not mean false.
    says_yes = label in YES and plain_number(other) is None and not _is_letter(label)
    says_no = other in NO and (label in YES or not _is_letter(other))
    return says_yes or says_no or bool(re.fullmatch(NEGATION + re.escape(label), other))


def _is_letter(label: str) -> bool:
    return len(label) == 1 and label.isalpha()
