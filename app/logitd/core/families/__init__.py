"""The families: how scores become probabilities, and what their likelihood is."""

from logitd.core.families.binary import Binary
from logitd.core.families.family import Family
from logitd.core.families.softmax import Softmax

FAMILIES: dict[str, type[Family]] = {
    "binary": Binary,
    "softmax": Softmax,
}


def family_for(classes: int, reference_class: int = 0) -> Family:
    """The family that training fits to a target."""
    return FAMILIES["binary" if classes == 2 else "softmax"](classes, reference_class)
