"""The kinds of feature: one frozen spec each, which says how a column becomes terms."""

from logitd.model.features.categorical import Categorical
from logitd.model.features.date import Date
from logitd.model.features.numeric import Numeric
from logitd.model.features.text import Text

Feature = Numeric | Categorical | Text | Date
