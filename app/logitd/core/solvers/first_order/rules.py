"""The update rules.

A rule maps a gradient and its memory to a direction, and the weights move by `-rate * direction`.
Memory starts at zero and steps count from 1.
"""

from typing import NamedTuple

import numpy as np

from logitd.core.arrays import Floats
from logitd.core.problem import Controls


class Memory(NamedTuple):
    velocity: Floats | float = 0.0
    mean_square: Floats | float = 0.0


class Move(NamedTuple):
    direction: Floats
    gain: Floats | float
    """What the rule multiplies a steady gradient by. The proximal step multiplies the penalty by
    the same, or the two would balance somewhere other than at the optimum."""
    memory: Memory


def gd(gradient: Floats, memory: Memory, step: int, controls: Controls) -> Move:
    return Move(gradient, 1.0, memory)


def momentum(gradient: Floats, memory: Memory, step: int, controls: Controls) -> Move:
    velocity = controls.momentum * memory.velocity + gradient
    gain = (1 - controls.momentum**step) / (1 - controls.momentum)
    return Move(velocity, gain, Memory(velocity))


def nesterov(gradient: Floats, memory: Memory, step: int, controls: Controls) -> Move:
    """In the form that keeps the look-ahead point as the weights, so gradients are taken there."""
    velocity, gain, memory = momentum(gradient, memory, step, controls)
    return Move(gradient + controls.momentum * velocity, 1 + controls.momentum * gain, memory)


def rmsprop(gradient: Floats, memory: Memory, step: int, controls: Controls) -> Move:
    mean_square = _blend(memory.mean_square, gradient * gradient, controls.decay)
    gain = 1 / (np.sqrt(mean_square) + controls.epsilon)
    return Move(gain * gradient, gain, Memory(0.0, mean_square))


def adam(gradient: Floats, memory: Memory, step: int, controls: Controls) -> Move:
    velocity = _blend(memory.velocity, gradient, controls.beta1)
    mean_square = _blend(memory.mean_square, gradient * gradient, controls.beta2)
    # Both averages start at zero; dividing by 1 - beta^step takes that bias out.
    gain = 1 / (np.sqrt(mean_square / (1 - controls.beta2**step)) + controls.epsilon)
    return Move(gain * velocity / (1 - controls.beta1**step), gain, Memory(velocity, mean_square))


def _blend(average: Floats | float, latest: Floats, decay: float) -> Floats:
    return decay * average + (1 - decay) * latest
