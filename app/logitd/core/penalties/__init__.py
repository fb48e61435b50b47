"""The penalties, by the names that the parameter `penalty` takes."""

from collections.abc import Callable

from logitd.core.penalties.elastic_net import ElasticNet
from logitd.core.penalties.penalty import Penalty
from logitd.schemas.params import TrainParams

PENALTIES: dict[str, Callable[[float, TrainParams], Penalty]] = {
    "none": lambda alpha, params: ElasticNet(0.0),
    "firth": lambda alpha, params: ElasticNet(0.0),  # Its prior is its solver's affair.
    "l2": lambda alpha, params: ElasticNet(alpha),
    "l1": lambda alpha, params: ElasticNet(alpha, 1.0),
    "elasticnet": lambda alpha, params: ElasticNet(alpha, params.l1_ratio),
}
