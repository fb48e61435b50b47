"""The transforms that a request can name. Each is a factor that is fitted to a numeric column."""

from logitd.model.terms.transforms.bins import Bins
from logitd.model.terms.transforms.log import Log, Log1p
from logitd.model.terms.transforms.smooth import Smooth
from logitd.model.terms.transforms.spline import NaturalSpline
from logitd.model.terms.transforms.transform import Transform

TRANSFORMS: dict[str, type[Transform]] = {
    "log": Log,
    "log1p": Log1p,
    "spline": NaturalSpline,
    "bins": Bins,
    "smooth": Smooth,
}
