"""Newton steps by conjugate gradients, for problems whose Hessian is dear or too large."""

import math

from logitd.core.arrays import Floats
from logitd.core.objective.objective import Objective, Point
from logitd.core.objective.products import Implicit
from logitd.core.solvers.exact.costs import Costs
from logitd.core.solvers.exact.descent import promise
from logitd.core.solvers.exact.newton import QuasiNewton
from logitd.core.solvers.exact.preconditioning import Preconditioning
from logitd.core.solvers.exact.proximal import model_step

# The share of the residual that a solve may leave: on the way, to judge by, and for inference.
ROUGH = 0.3
ACCURATE = 0.1
PRECISE = 1e-3


class NewtonCG:
    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self._hessian_cost = Costs.of(objective).hessian
        self._explicit: QuasiNewton | None = None
        self._products = 0
        self._gap = math.inf
        self.preconditioning = Preconditioning(objective)
        self.name = "proximal-newton" if objective.has_l1 else "newton-cg"
        self.reliable = True

    def step(self, point: Point, small: float) -> Floats:
        # L1 has no good preconditioner, so the matrix itself takes over once it would have paid.
        overdue = self._objective.has_l1 and self._products > self._hessian_cost
        if overdue and self._explicit is None:
            self._explicit = QuasiNewton(self._objective, self._hessian_cost)
        if self._explicit is None and self._gap > 1000 * small:
            step = self._solve(point, small, ROUGH, most_faces=2)
            if self._gap > small:
                return step
        return self.careful_step(point, small)

    def careful_step(self, point: Point, small: float) -> Floats:
        """One to judge convergence by. Inference and the proof of separation need it exact."""
        objective = self._objective
        if self._explicit is None and not objective.penalized and self._hessian_cost < math.inf:
            self._explicit = QuasiNewton(objective, self._hessian_cost)
        if self._explicit is None:
            return self._solve(point, small, ACCURATE if objective.penalized else PRECISE, 10)
        step = self._explicit.step(point, small)
        self.reliable = self._explicit.reliable
        return step

    def _solve(self, point: Point, small: float, accuracy: float, most_faces: int) -> Floats:
        objective, helper = self._objective, self.preconditioning
        curvature = Implicit(objective, point.theta, helper.diagonal, helper.solve, accuracy)
        step, solved = model_step(objective, curvature, point, most_faces, accuracy**2)
        self.reliable = solved and not curvature.fell_short
        self._gap = promise(objective, point, step)
        self._products += curvature.products
        helper.review(point.theta, 1 + curvature.products, self._gap, small)
        return step
