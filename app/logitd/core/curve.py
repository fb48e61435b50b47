"""The record of a solver's progress, which another thread may read while it grows."""

import math
import threading
import time

from logitd.schemas.reports.curves import LossCurve, LossPoint, Trial

MAX_POINTS = 500


class Curve:
    """At most `capacity` points: the first, the last, and evenly thinned ones between.

    Seconds count from the first point. Every number is finite, so a snapshot is strict JSON.
    """

    def __init__(self, capacity: int = MAX_POINTS) -> None:
        self._capacity = capacity
        self._lock = threading.Lock()
        self._kept: list[LossPoint] = []
        self._latest: LossPoint | None = None
        self._trials: list[Trial] = []
        self._appended = 0
        self._stride = 1
        self._started = 0.0

    def append(
        self,
        iteration: int,
        loss: float,
        gradient_norm: float | None = None,
        batch_loss: float | None = None,
        validation_loss: float | None = None,
    ) -> None:
        """Add a point, unless its loss is not finite. It replaces one of the same iteration."""
        if not math.isfinite(loss):
            return
        now = time.perf_counter()
        with self._lock:
            if self._latest is None:
                self._started = now
            elif self._latest.iteration != iteration:
                self._keep(self._latest)
            self._latest = LossPoint(
                iteration=iteration,
                seconds=now - self._started,
                loss=loss,
                gradient_norm=_finite(gradient_norm),
                batch_loss=_finite(batch_loss),
                validation_loss=_finite(validation_loss),
            )

    def add_trial(self, learning_rate: float, diverged: bool, curve: "Curve") -> None:
        trial = Trial(learning_rate=learning_rate, diverged=diverged, items=curve.snapshot().items)
        with self._lock:
            self._trials.append(trial)

    def snapshot(self) -> LossCurve:
        with self._lock:
            points = [*self._kept, self._latest] if self._latest else []
            trials = list(self._trials)
        return LossCurve(items=points, trials=trials)

    def _keep(self, point: LossPoint) -> None:
        if self._appended % self._stride == 0:
            self._kept.append(point)
        self._appended += 1
        if len(self._kept) >= self._capacity:
            self._kept = self._kept[::2]
            self._stride *= 2


def _finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None
