"""The families: how scores become probabilities, and what their likelihood is."""

from logitd.core.families.binary import Binary
from logitd.core.families.family import Family
from logitd.core.families.ordinal import Ordinal
from logitd.core.families.softmax import Softmax

FAMILIES: dict[str, type[Family]] = {
    "binary": Binary,
    "softmax": Softmax,
    "ordinal": Ordinal,
}


def family_for(classes: int, reference_class: int = 0, ordered: bool = False) -> Family:
    """The family that training fits to a target."""
    name = "binary" if classes == 2 else "ordinal" if ordered else "softmax"
    return FAMILIES[name](classes, reference_class)
