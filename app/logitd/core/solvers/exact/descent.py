"""The loop of every exact solver: choose a step, search along it, and decide when to stop.

A small gradient alone proves little. A fit has converged when, with `tol` at its default of 1e-4:

- the standardized gradient is under tol;
- a Newton step promises less than 10 tol^2 of the objective;
- that step moves no row's log-odds by 100 tol, which catches rare levels and far-out rows;
- and, with no penalty, it moves no standardized coefficient by 1e-9.
"""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from logitd.core.arrays import Floats
from logitd.core.curve import Curve
from logitd.core.inference.separation import find_separation
from logitd.core.objective.objective import Objective, Point
from logitd.core.problem import Run, Separation

DEFAULT_TOL = 1e-4
# Below this tolerance only the gradient tightens: the other measures would be lost in rounding.
FINEST_TOL = 1e-7
INFERENCE_STEP = 1e-9
# Separation is looked for once a step promises less than this much of the summed loss.
SPENT_LOSS = 1e-5
MOST_SPENT_STEPS = 80
ROUNDING = 1e-17
SMALL_TABLE = 2**20
SUFFICIENT_DECREASE = 1e-4
MOST_CUTS = 40


class Stepper(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def reliable(self) -> bool:
        """Whether the last step was close enough to Newton's to judge convergence by."""

    def step(self, point: Point, small: float) -> Floats:
        """A step downhill. If it promises less than `small`, it should be a reliable one."""


@dataclass
class Progress:
    """The count and record of updates, which the stages of one solve share."""

    curve: Curve
    max_iter: int
    iterations: int = 0

    def update(self, point: Point) -> None:
        self.iterations += 1
        self.record(point)

    def record(self, point: Point) -> None:
        self.curve.append(self.iterations, point.value, point.gradient_norm)


def descend(
    objective: Objective, stepper: Stepper, point: Point, tol: float, progress: Progress
) -> Run:
    def finish(reason: str, separation: Separation | None = None) -> Run:
        done, limit = progress.iterations, progress.max_iter
        converged = reason == "converged"
        return Run(stepper.name, point.theta, converged, reason, done, limit, tol, separation)

    fine = max(tol, FINEST_TOL)
    spent = 0.0 if objective.penalized else SPENT_LOSS / objective.blocks.rows
    stuck, spent_steps, last_gap = False, 0, math.inf
    while True:
        small = 10 * fine**2 * point.value
        step = stepper.step(point, math.inf if stuck else max(small, spent))
        gap = promise(objective, point, step)
        slow, last_gap = gap >= last_gap / 20, gap
        if gap <= small and stepper.reliable:
            at_floor = slow and gap < ROUNDING * point.value
            met = point.gradient_norm <= tol and (
                objective.penalized
                or at_floor
                or _standardized_size(objective, point.theta, step) < INFERENCE_STEP
            )
            settled = (met or at_floor) and not objective.moves_a_row(point.theta, step, 100 * fine)
            if settled and met and progress.iterations < progress.max_iter:
                point = _polished(objective, point, step, progress)
            if settled:
                return finish("converged" if met else "stalled")
        drifting = gap < spent and slow and stepper.reliable
        if drifting and objective.moves_a_row(point.theta, step, 0.3):
            separation = find_separation(objective, point.theta, step)
            if separation is not None:
                # The step that is in hand brings the finite estimates to their limit.
                if progress.iterations < progress.max_iter:
                    point = _search(objective, point, step, gap) or point
                    progress.update(point)
                return finish("separation", separation)
        spent_steps += gap < spent
        if progress.iterations >= progress.max_iter:
            return finish("max_iter")

        found = _search(objective, point, step, gap)
        if (found is None and stuck) or spent_steps > MOST_SPENT_STEPS:
            return finish("stalled")
        stuck = found is None
        if found is not None:
            point = found
            progress.update(point)


def approach(
    objective: Objective, stepper: Stepper, point: Point, share: float, progress: Progress
) -> Point:
    """Until a step promises less than this share of the objective, with nothing proved."""
    while progress.iterations < progress.max_iter:
        step = stepper.step(point, 1e-4 * share * point.value)
        gap = promise(objective, point, step)
        if gap < share * point.value or not (found := _search(objective, point, step, gap)):
            break
        point = found
        progress.update(point)
    return point


def promise(objective: Objective, point: Point, step: Floats) -> float:
    """Half the slope along a step: for Newton's, how far the objective is above its optimum."""
    slope = np.vdot(point.gradient, step)
    if objective.has_l1:
        slope += ((np.abs(point.theta + step) - np.abs(point.theta)) @ objective.l1).sum()
    return float(-slope / 2)


def _polished(objective: Objective, point: Point, step: Floats, progress: Progress) -> Point:
    """On a small table the step that is already worked out buys several digits for nothing."""
    entries = objective.blocks.rows * (1 + objective.survey.row_entries) * len(step)
    if entries > SMALL_TABLE or not objective.penalized:
        return point
    after = objective.evaluate(point.theta + step)
    if after.value >= point.value or after.gradient_norm > point.gradient_norm:
        return point
    progress.update(after)
    return after


def _search(objective: Objective, point: Point, step: Floats, gap: float) -> Point | None:
    """The whole step if it lowers the objective enough, or else a part of it."""
    if not math.isfinite(gap) or gap < -1e-12 * point.value:
        return None
    # A gain this small is lost in the rounding of the objective, and must not be judged by it.
    slack = 1e-11 * point.value if gap < 1e-10 * point.value else 0.0
    # The objective cannot fall below zero, so a step that promises more is too long.
    length = point.value / gap if gap > point.value else 1.0
    for _ in range(MOST_CUTS):
        trial = objective.evaluate(point.theta + length * step)
        fall, expected = point.value - trial.value, 2 * gap * length
        if fall + slack >= SUFFICIENT_DECREASE * expected:
            return trial
        parabola = expected / (2 * (expected - fall)) if -math.inf < fall < expected else 0.0
        length *= min(max(parabola, 0.1), 0.5)
    return None


def _standardized_size(objective: Objective, theta: Floats, step: Floats) -> float:
    """The largest change of a standardized coefficient; relative, if any of them is above 1."""
    step_size, theta_size = (
        max(
            np.abs(values[:, 1:] * objective.deviation).max(initial=0.0),
            np.abs(values[:, 0] + values[:, 1:] @ objective.mean).max(),
        )
        for values in (step, theta)
    )
    return float(step_size / max(theta_size, 1.0))
