"""What a running job shows of itself. Training writes, and any other thread may read."""

from collections.abc import Callable

from logitd.core.curve import Curve
from logitd.schemas.jobs import Progress
from logitd.schemas.reports.curves import LossCurve

# Each stage, with a rough share of the work that is done when it begins and when it ends.
STAGES = {
    "reading": (0.0, 0.1),
    "choosing_alpha": (0.1, 0.4),
    "fitting": (0.4, 0.6),
    "diagnosing": (0.6, 0.7),
    "validating": (0.7, 1.0),
}


class Monitor:
    def __init__(self) -> None:
        self.curve = Curve()
        self.guessed_class: str | None = None
        self._state = ("reading", 0.0)

    def stage(self, name: str) -> Callable[[float], None]:
        """Begin a stage. Call the result with the share of it that is done."""
        start, end = STAGES[name]

        def advance(done: float) -> None:
            self._state = (name, round(start + done * (end - start), 3))

        advance(0.0)
        return advance

    def snapshot(self) -> tuple[Progress, LossCurve]:
        curve = self.curve.snapshot()
        stage, fraction = self._state
        progress = Progress(stage=stage, fraction=fraction, guessed_class=self.guessed_class)
        if curve.items:
            progress.iteration, progress.loss = curve.items[-1].iteration, curve.items[-1].loss
        return progress, curve
