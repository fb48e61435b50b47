"""First-order solvers beside their peers: `python -m benchmarks.updates [FILE.csv:TARGET ...]`.

An update is timed beside `torch.optim`'s, if PyTorch is installed. Ours includes drawing the batch;
PyTorch is handed the same batches ready-made, and must end at the same weights. A whole solve also
measures the loss and its gradient on all rows, once an epoch or more, which PyTorch is spared.

Then `sgd` races `SGDClassifier` to within 1% of the optimal objective, on public tables and on any
that are given. The tuned peer has the best of a grid of settings and the fewest epochs that will
do, and its search is not timed. Our default's time includes its search for a learning rate.
"""

import contextlib
import math
import sys
import time
import warnings
from functools import partial
from importlib.util import find_spec
from itertools import islice

import numpy as np
import pandas as pd
from sklearn.linear_model import SGDClassifier

from benchmarks.support import public_tables
from benchmarks.support.harness import duration, machine, median_seconds, print_table
from benchmarks.support.workloads import Workload, from_table
from logitd.core.curve import Curve
from logitd.core.design.matrix import Matrix
from logitd.core.objective.objective import Objective
from logitd.core.problem import Controls
from logitd.core.solve import solve
from logitd.core.solvers.first_order.batches import shuffled_rows
from logitd.core.solvers.first_order.loop import Descent, Setup
from logitd.core.solvers.first_order.schedules import Schedule
from logitd.errors import Refusal

ROWS, BATCH, UPDATES, RATE = 10_000, 128, 1500, 0.01
# Columns and classes.
SHAPES = [(20, 2), (100, 2), (20, 5)]
TORCH = {
    "sgd": ("SGD", {}),
    "momentum": ("SGD", {"momentum": 0.9}),
    "nesterov": ("SGD", {"momentum": 0.9, "nesterov": True}),
    "rmsprop": ("RMSprop", {"alpha": 0.9}),
    "adam": ("Adam", {}),
}
TABLES = ["mlc_churn", "lending_club", "nassCDS", "flights"]
WITHIN = 1.01
EPOCHS = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128]
PEER_GRID = [
    {"learning_rate": schedule, "eta0": rate, "average": average}
    for schedule, rates in {"constant": (0.01, 0.003, 0.03, 0.001), "invscaling": (0.3, 1)}.items()
    for rate in rates
    for average in (True, False)
]


def controls_of(solver: str) -> Controls:
    return Controls(solver, UPDATES, 0.0, standardize=False, learning_rate=RATE)


def our_updates(setup: Setup) -> np.ndarray:
    descent = Descent(setup, Schedule(RATE, "constant", UPDATES))
    while descent.updates < UPDATES:
        descent.advance(setup.start, None)
    return descent.theta[:, 1:]


def torch_updates(workload: Workload, batches: list, solver: str) -> np.ndarray:
    import torch

    binary, (name, options) = workload.classes == 2, TORCH[solver]
    shape = 1 if binary else workload.classes, workload.matrix.width
    b, b0 = (torch.zeros(s, dtype=torch.double, requires_grad=True) for s in (shape, shape[0]))
    groups = [{"params": [b], "weight_decay": workload.alpha}, {"params": [b0]}]
    optimizer, nn = getattr(torch.optim, name)(groups, lr=RATE, **options), torch.nn.functional
    loss = nn.binary_cross_entropy_with_logits if binary else nn.cross_entropy
    for x, y in batches:
        optimizer.zero_grad()
        loss(nn.linear(x, b, b0), y).backward()
        optimizer.step()
    return b.detach().numpy()


def compare_updates(columns: int, classes: int) -> list[list[str]]:
    import torch

    torch.set_num_threads(1)  # Its faster setting for batches this small.
    rng = np.random.default_rng(0)
    x = rng.normal(size=(ROWS, columns))
    scores = x @ rng.normal(0, columns**-0.5, (columns, classes))
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    workload, targets = Workload(Matrix.of(x), y), y[:, None].astype(float) if classes == 2 else y
    drawn = islice(shuffled_rows(ROWS, BATCH, seed=0), UPDATES)
    batches = [(torch.from_numpy(x[rows]), torch.from_numpy(targets[rows])) for rows in drawn]
    problem = workload.problem()
    objective, lines = Objective.of(problem), []
    for solver in TORCH:
        setup = Setup(objective, controls_of(solver), objective.zeros())
        runs = {
            "ours": partial(our_updates, setup),
            "theirs": partial(torch_updates, workload, batches, solver),
            "whole": lambda solver=solver: solve(problem, controls_of(solver)).coefficients,
        }
        np.testing.assert_allclose(runs["ours"](), runs["theirs"](), atol=1e-6)
        ours, theirs, whole = (t / UPDATES * 1e6 for t in median_seconds(runs, 3).values())
        figures = f"{ours:.1f} µs", f"{theirs:.0f} µs", f"{theirs / ours:.1f}x", f"{whole:.1f} µs"
        lines.append([f"{BATCH} x {columns}, {classes} classes", solver, *figures])
    return lines


class Arrived(Exception):
    pass


class Finish(Curve):
    """Ends a run at its first checkpoint under the goal."""

    def __init__(self, goal: float) -> None:
        super().__init__()
        self._goal = goal

    def append(self, iteration, loss, *others):
        if loss <= self._goal:
            raise Arrived


def our_seconds(workload: Workload, goal: float, **controls: object) -> float:
    start = time.perf_counter()
    try:
        with contextlib.suppress(Refusal):
            solve(workload.problem(), Controls("sgd", **controls), curve=Finish(goal))
    except Arrived:
        return time.perf_counter() - start
    return math.inf


def peer_seconds(workload: Workload, x: object, goal: float, limit: float, **options) -> float:
    """Of the shortest fit that meets the goal, if one does in about `limit` seconds."""
    for epochs in EPOCHS:
        model = SGDClassifier(
            "log_loss", alpha=workload.alpha, max_iter=epochs, tol=None, random_state=0, **options
        )
        start = time.perf_counter()
        model.fit(x, workload.labels)
        taken = time.perf_counter() - start
        margins = model.decision_function(x) * (2 * workload.labels - 1)
        if np.logaddexp(0, -margins).mean() + workload.alpha * (model.coef_**2).sum() / 2 <= goal:
            return taken
        if taken > limit:
            break
    return math.inf


def race(name: str, workload: Workload) -> list[str]:
    goal, sparse = WITHIN * solve(workload.problem()).objective, workload.plain()
    layouts = [sparse] if isinstance(sparse, np.ndarray) else [sparse, sparse.toarray()]
    default = min(peer_seconds(workload, x, goal, 0.5) for x in layouts)
    tuned = default
    for options in PEER_GRID:
        for x in layouts:
            tuned = min(tuned, peer_seconds(workload, x, goal, min(tuned, 0.2), **options))
    ours = min(our_seconds(workload, goal) for _ in range(3))
    given = min(
        our_seconds(workload, goal, learning_rate=rate, schedule="cosine", max_iter=updates)
        for rate in (1.0, 3.0)
        for updates in (100, 300, 1000)
    )
    times = [duration(t) if t < math.inf else "never" for t in (ours, default, given, tuned)]
    return [name, f"{workload.matrix.rows:,} x {workload.matrix.width}", *times]


def main(files: list[str]) -> None:
    warnings.simplefilter("ignore")
    print(machine(), end="\n\n")
    if find_spec("torch"):
        lines = [line for shape in SHAPES for line in compare_updates(*shape)]
        header = ["Batch", "Solver", "logitd", "torch.optim", "Speed-up", "In a whole solve"]
        print_table(header, lines)
        print()
    workloads = {name: from_table(*public_tables.split(name)[::2]) for name in TABLES}
    for path, target in (file.rsplit(":", 1) for file in files):
        table = pd.read_csv(path)
        workloads[path] = from_table(table, pd.factorize(table.pop(target))[0])
    header = ["Table", "Shape", "`sgd`, default", "Peer, default", "`sgd`, tuned", "Peer, tuned"]
    print_table(header, [race(*each) for each in workloads.items()])


if __name__ == "__main__":
    main(sys.argv[1:])
