"""BFGS updates kept as pairs of vectors, on top of any first guess at the inverse Hessian."""

from collections import deque
from collections.abc import Callable

import numpy as np

from logitd.core.arrays import Floats


class BfgsUpdates:
    def __init__(self, memory: int | None = None) -> None:
        self.pairs: deque[tuple[Floats, Floats, float]] = deque(maxlen=memory)
        """Each is a step, the change of the gradient over it, and their product."""

    def add(self, step: Floats, change: Floats) -> None:
        if (curvature := float(np.vdot(step, change))) > 0:
            self.pairs.append((step, change, curvature))

    def solve(self, vector: Floats, guess: Callable[[Floats], Floats]) -> Floats:
        """The two-loop recursion. It overwrites `vector`."""
        shares = []
        for step, change, curvature in reversed(self.pairs):
            shares.append(np.vdot(step, vector) / curvature)
            vector -= shares[-1] * change
        vector = guess(vector)
        for step, change, curvature in self.pairs:
            vector += (shares.pop() - np.vdot(change, vector) / curvature) * step
        return vector
