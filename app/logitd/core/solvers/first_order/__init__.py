"""Solvers that use gradients alone: one loop, and one small update rule each."""

from collections.abc import Callable

from logitd.core.arrays import Floats
from logitd.core.problem import Controls
from logitd.core.solvers.first_order import rules

RULES: dict[str, Callable[[Floats, rules.Memory, int, Controls], rules.Move]] = {
    "gd": rules.gd,
    "sgd": rules.gd,  # They differ in their batches alone.
    "momentum": rules.momentum,
    "nesterov": rules.nesterov,
    "rmsprop": rules.rmsprop,
    "adam": rules.adam,
}
