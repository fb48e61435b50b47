"""The loop of every exact solver: choose a step, search along it, and decide when to stop.

A small gradient alone proves little. A fit has converged when, with `tol` at its default of 1e-4:

- the standardized gradient is under tol;
- a Newton step promises less than tol^2 of the objective;
- that step moves no row's log-odds by 100 tol, which catches rare levels and far-out rows;
- and, with no penalty, it moves no standardized coefficient by 1e-9.
"""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from logitd.core.arrays import Floats
from logitd.core.curve import Curve
from logitd.core.objective import Objective, Point
from logitd.core.problem import Run, Separation
from logitd.core.separation import find_separation

DEFAULT_TOL = 1e-4
# Below this tolerance only the gradient tightens: the other measures would be lost in rounding.
FINEST_TOL = 1e-7
INFERENCE_STEP = 1e-9
# Separation is looked for once a step promises less than this much of the summed loss.
SPENT_LOSS = 1e-5
MOST_SPENT_STEPS = 80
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

    def update(self, objective: Objective, point: Point) -> None:
        self.iterations += 1
        self.record(objective, point)

    def record(self, objective: Objective, point: Point) -> None:
        self.curve.append(self.iterations, point.value, objective.gradient_norm(point))


def descend(
    objective: Objective, stepper: Stepper, point: Point, tol: float, progress: Progress
) -> Run:
    def finish(reason: str, separation: Separation | None = None) -> Run:
        done, limit = progress.iterations, progress.max_iter
        converged = reason == "converged"
        return Run(stepper.name, point.theta, converged, reason, done, limit, tol, separation)

    fine = max(tol, FINEST_TOL)
    spent = 0.0 if objective.penalized else SPENT_LOSS / objective.blocks.rows
    still, stuck, previous_size, spent_steps = False, False, math.inf, 0
    while True:
        small = fine**2 * point.value
        step = stepper.step(point, math.inf if stuck else max(small, spent))
        gap = promise(objective, point, step)
        near = gap <= small and stepper.reliable
        if near and (still or _largest_move(objective, step) < 100 * fine):
            size = _standardized_size(objective, point.theta, step)
            at_floor = still and size >= previous_size / 2 and gap < 1e-16 * point.value
            exact = objective.penalized or size < INFERENCE_STEP or at_floor
            if exact and objective.gradient_norm(point) <= tol:
                return finish("converged")
            if at_floor:
                return finish("stalled")
            previous_size = size
        elif gap < spent and math.inf > point.move > 0.3:
            separation = find_separation(objective, point.theta, step)
            if separation is not None:
                return finish("separation", separation)
        spent_steps += gap < spent
        if spent_steps > MOST_SPENT_STEPS:
            return finish("stalled")
        if progress.iterations >= progress.max_iter:
            return finish("max_iter")

        found = _search(objective, point, step, gap, measure=near or gap < spent)
        if found is None:
            if stuck:
                return finish("stalled")
            stuck = True
            continue
        point, stuck = found, False
        progress.update(objective, point)
        still = near and point.move < 100 * fine
        if still and objective.penalized and objective.gradient_norm(point) <= tol:
            return finish("converged")


def promise(objective: Objective, point: Point, step: Floats) -> float:
    """Half the slope along a step: for Newton's, how far the objective is above its optimum."""
    slope = np.vdot(point.gradient, step)
    if objective.has_l1:
        slope += ((np.abs(point.theta + step) - np.abs(point.theta)) @ objective.l1).sum()
    return float(-slope / 2)


def _search(
    objective: Objective, point: Point, step: Floats, gap: float, measure: bool
) -> Point | None:
    """The whole step if it lowers the objective enough, or else a part of it."""
    if not math.isfinite(gap) or gap < -1e-12 * point.value:
        return None
    # A gain this small is lost in the rounding of the objective, and must not be judged by it.
    slack = 1e-11 * point.value if gap < 1e-10 * point.value else 0.0
    # Where every probability is 0 or 1 there is no curvature, and a step is of any length.
    length = 1 / max(1.0, _standardized_size(objective, point.theta, step) / 1e3)
    for _ in range(MOST_CUTS):
        trial = objective.evaluate(point.theta + length * step, step if measure else None)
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


def _largest_move(objective: Objective, step: Floats) -> float:
    """A bound on how far a step moves any row's log-odds, which saves the pass that measures it."""
    found = objective.survey
    if found.layout.sparse is not None:
        return math.inf if step.any() else 0.0
    dense, coded = np.split(step[:, 1:], [found.dense_width], axis=1)
    moves = np.abs(step[:, 0]) + np.sqrt(np.square(dense) @ found.reach)
    moves += np.abs(coded).max(axis=1, initial=0.0) * len(found.layout.levels)
    return float(moves.max() * min(len(step), 2))
