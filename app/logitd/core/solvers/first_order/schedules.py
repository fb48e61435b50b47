"""How a run's learning rate falls, and when the run looks at all rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from logitd.core.arrays import Floats, Integers

# The schedule `cosine_svrg` is SVRG for the last share of its updates, with this many checkpoints.
SVRG_SHARE, SVRG_CHECKPOINTS = 0.2, 10
# Under `cosine_restarts`, each cycle ends this many times as late as the one before.
CYCLE_GROWTH, SHORTEST_CYCLE = 3, 200


def _cosine(done: Integers, updates: int | Integers) -> Floats:
    return np.asarray((1 + np.cos(np.pi * done / updates)) / 2)


def _cosine_restarts(done: Integers, updates: int) -> Floats:
    edges = np.array([0, *_cycle_ends(updates)])
    cycle = edges.searchsorted(done, side="right") - 1
    return _cosine(done - edges[cycle], np.diff(edges)[cycle])


def _cycle_ends(updates: int) -> list[int]:
    earlier = updates // CYCLE_GROWTH
    return [*_cycle_ends(earlier), updates] if earlier >= SHORTEST_CYCLE else [updates]


# The share of the learning rate that is used, given the updates made and the most allowed.
SCHEDULES: dict[str, Callable[[Integers, int], Floats]] = {
    "constant": lambda done, updates: np.ones(len(done)),
    "cosine": _cosine,
    "cosine_restarts": _cosine_restarts,
    "cosine_svrg": _cosine,
    "inverse_sqrt": lambda done, updates: 1 / np.sqrt(done + 1.0),
}


@dataclass(frozen=True)
class Schedule:
    rate: float
    name: str
    updates: int
    """The most that a run may make."""
    thinning: float = 1.25
    """A checkpoint is a pass over all rows, so they thin out by this factor."""

    def rates(self, done: int, count: int) -> list[float]:
        """Of the next updates."""
        shares = SCHEDULES[self.name](np.arange(done, done + count), self.updates)
        return list((self.rate * shares).tolist())

    def in_svrg_phase(self, done: int) -> bool:
        """Whether a batch's gradient is now corrected by its error at the last checkpoint.

        RMSProp needs that. It divides a gradient by its own size, which mutes rare and extreme
        rows, so under noise it settles beside the optimum at any rate.
        """
        return done >= self._svrg_start

    def next_checkpoint(self, done: int, fewest: int, period: int) -> int:
        """`fewest` updates on, unless a period, a cycle or the run ends before."""
        svrg = self._svrg_start
        if done >= svrg:
            svrg = done + max((self.updates - svrg) // SVRG_CHECKPOINTS, 1)
        ends = _cycle_ends(self.updates) if self.name == "cosine_restarts" else [self.updates]
        thinned, periodic = int(done * self.thinning) + 1, (done // period + 1) * period
        return min(max(thinned, done + fewest), periodic, svrg, *(e for e in ends if e > done))

    @property
    def _svrg_start(self) -> int:
        has_phase = self.name == "cosine_svrg"
        return int((1 - SVRG_SHARE) * self.updates) if has_phase else self.updates
