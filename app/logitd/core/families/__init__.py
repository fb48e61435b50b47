"""The families: how scores become probabilities, and what their likelihood is."""

from logitd.core.families.binary import Binary
from logitd.core.families.family import Family
from logitd.core.families.ordinal import Ordinal
from logitd.core.families.softmax import Softmax
from logitd.schemas.params import TrainParams

# Training takes the first that suits a request.
FAMILIES: dict[str, type[Family]] = {family.name: family for family in (Binary, Ordinal, Softmax)}


def family_for(classes: int, reference_class: int = 0, params: TrainParams | None = None) -> Family:
    params = params or TrainParams()
    family = next(each for each in FAMILIES.values() if each.suits(classes, params))
    return family(classes, reference_class)
