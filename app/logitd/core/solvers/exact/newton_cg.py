"""Newton steps by conjugate gradients, for problems whose Hessian is dear or too large."""

import math
from collections.abc import Callable

from logitd.core.arrays import Flags, Floats
from logitd.core.costs import Costs
from logitd.core.hessian import Explicit, Factor, hessian
from logitd.core.objective import Objective, Point
from logitd.core.preconditioners import Diagonal, Head, Whitened, curvature_moments
from logitd.core.products import Implicit
from logitd.core.solvers.exact.descent import promise
from logitd.core.solvers.exact.proximal import model_step

ROUGH = 0.3
ACCURATE = 0.03


class NewtonCG:
    """Starts with a diagonal preconditioner, and buys a better one once products have cost as
    much as it does: a Gram matrix of the dense columns, or the whole Hessian."""

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self._costs = Costs.of(objective)
        self._head: Head | None = None
        self._factor: Factor | None = None
        self._since_head = self._since_factor = 0
        self._gap = math.inf
        self.name = "proximal-newton" if objective.has_l1 else "newton-cg"
        self.reliable = True

    def step(self, point: Point, small: float) -> Floats:
        objective = self._objective
        holdable = self._costs.hessian < math.inf
        # Inference and the proof of separation need the exact step. L1 changes the face too often
        # for one factor to serve.
        exact = self._gap <= small and not objective.penalized
        if holdable and (exact or self._since_factor >= self._costs.hessian):
            explicit = Explicit(objective, hessian(objective, point.theta))
            if objective.has_l1:
                step, self.reliable = model_step(objective, explicit, point, 100)
                return step
            self._factor, self._since_factor = explicit.factor(objective.free), 0
            step, self.reliable = self._factor.solve(-point.gradient), True
            self._gap = promise(objective, point, step)
            return step

        moments = objective.blocks.sum(curvature_moments, objective.loss, point.theta)
        diagonal = Diagonal.of(objective, *moments)
        accuracy = ACCURATE if self._gap < 1e-4 * point.value else ROUGH
        precondition = self._preconditioner(point, diagonal)
        curvature = Implicit(objective, point.theta, diagonal, precondition, accuracy)
        step, solved = model_step(objective, curvature, point, 2)
        self._gap = promise(objective, point, step)
        if self._gap <= small and (accuracy > ACCURATE or not solved or not objective.penalized):
            if holdable and not objective.penalized:
                return self.step(point, small)
            curvature.accuracy = ACCURATE if objective.penalized else 1e-3
            step, solved = model_step(objective, curvature, point, 20)
            self._gap = promise(objective, point, step)
        self.reliable = solved and not curvature.fell_short
        self._since_head += curvature.products
        self._since_factor += curvature.products
        return step

    def _preconditioner(
        self, point: Point, diagonal: Diagonal
    ) -> Callable[[Floats, Flags], Floats]:
        if (factor := self._factor) is not None:
            return lambda vector, free: factor.solve(vector)
        worthwhile = 3 * self._costs.head < self._costs.hessian and not self._objective.has_l1
        if worthwhile and self._since_head >= self._costs.head:
            self._head, self._since_head = Head.of(self._objective, point.theta), 0
        if self._head is None:
            return diagonal.solve
        return Whitened(diagonal.centre, diagonal.diagonal, self._head).solve
