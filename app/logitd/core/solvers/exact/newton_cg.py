"""Newton steps by conjugate gradients, for problems whose Hessian is dear or too large."""

import math

from logitd.core.arrays import Floats
from logitd.core.objective.hessian import Hessians
from logitd.core.objective.objective import Objective
from logitd.core.objective.products import HessianOperator
from logitd.core.problem import Point
from logitd.core.solvers.exact.convergence import newton_decrement
from logitd.core.solvers.exact.costs import hessian_cost
from logitd.core.solvers.exact.newton import QuasiNewton, method_name
from logitd.core.solvers.exact.preconditioners.adaptive import AdaptivePreconditioner
from logitd.core.solvers.exact.proximal import model_step

# The share of the residual that a solve may leave: on the way, to judge by, and for inference.
ROUGH = 0.3
ACCURATE = 0.1
PRECISE = 1e-3


class NewtonCG:
    def __init__(self, objective: Objective, hessians: Hessians) -> None:
        self._objective, self._hessians = objective, hessians
        self._hessian_cost = hessian_cost(objective)
        self._dense: QuasiNewton | None = None
        self._products = 0
        self._decrement = math.inf
        self.preconditioner = AdaptivePreconditioner(objective, hessians)
        self.name, self.reliable = method_name(objective, "newton-cg"), True

    def step(self, point: Point, small: float) -> Floats:
        # Kinks allow no good preconditioner, so the matrix takes over once it would have paid.
        overdue = not self._objective.penalty.is_smooth and self._products > self._hessian_cost
        if overdue and self._dense is None:
            self._dense = QuasiNewton(self._objective, self._hessians, self._hessian_cost)
        if self._dense is None and self._decrement > 1000 * small:
            step = self._solve(point, small, ROUGH, most_sets=2)
            if self._decrement > small:
                return step
        return self.careful_step(point, small)

    def careful_step(self, point: Point, small: float) -> Floats:
        """One to judge convergence by. Inference and the proof of separation need it exact."""
        objective = self._objective
        if self._dense is None and not objective.penalized and self._hessian_cost < math.inf:
            self._dense = QuasiNewton(objective, self._hessians, self._hessian_cost)
        if self._dense is None:
            return self._solve(point, small, ACCURATE if objective.penalized else PRECISE, 10)
        step = self._dense.step(point, small)
        self.reliable = self._dense.reliable
        return step

    def _solve(self, point: Point, small: float, accuracy: float, most_sets: int) -> Floats:
        objective, held = self._objective, self.preconditioner
        held.prepare(point.theta)
        curvature = HessianOperator(
            objective, point.theta, held.diagonal.diagonal, held.solve, accuracy
        )
        if accuracy < ROUGH:
            curvature.decisive_gain = small
        step, solved = model_step(objective, curvature, point, most_sets, accuracy**2)
        self.reliable = solved and not curvature.fell_short
        self._decrement = newton_decrement(objective, point, step)
        self._products += curvature.products
        held.review(point.theta, 1 + curvature.products, self._decrement, small)
        return step
