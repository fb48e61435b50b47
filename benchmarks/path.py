"""Choosing alpha by cross-validation, beside `LogisticRegressionCV` on the same grid and folds.

Both fit the whole grid on five folds and refit on all rows. The peer gets its fastest solver and
thread setting at its default tolerance. The loss is on fresh rows that neither has seen.
"""

import warnings
from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import ThreadpoolController

from benchmarks.harness import duration, machine, median_seconds, print_table, seconds
from benchmarks.peers import theta_of
from benchmarks.workloads import WORKLOADS, Workload
from logitd.core.blocks import Block, LocalBlocks
from logitd.core.metrics import mean_log_loss
from logitd.core.path import alpha_grid, solve_path
from logitd.core.problem import Controls, Problem
from logitd.core.solve import solve
from logitd.core.threads import thread_count
from logitd.core.views import select_columns

# The rows to train on; as many again are fresh.
CASES = {"small": 500, "correlated": 10_000, "softmax": 3000, "text": 3000}
THREADS = ThreadpoolController()


def problem(block: Block, classes: int, alpha: float = 1.0) -> Problem:
    return Problem(LocalBlocks([block]), classes, alpha)


def loss(block: Block, theta: np.ndarray) -> float:
    return mean_log_loss(block.labels, block.scores(theta), None)


def ours(block: Block, classes: int, alphas, folds) -> np.ndarray:
    totals = np.zeros(len(alphas))
    for train, test in folds:
        path = solve_path(problem(block.take(train), classes), alphas, Controls())
        held_out = block.take(test)
        totals += [loss(held_out, solution.theta) for solution in path]
    # The peer refits with the same C, which on more rows is a smaller alpha.
    alpha = alphas[totals.argmin()] * len(folds[0][0]) / block.rows
    return solve(problem(block, classes, alpha)).theta


def theirs(x, y, alphas, folds, solver: str, threads: int) -> np.ndarray:
    model = LogisticRegressionCV(
        Cs=1 / (np.array(alphas) * len(folds[0][0])),
        l1_ratios=(0,),
        cv=folds,
        scoring="neg_log_loss",
        solver=solver,
    )
    with THREADS.limit(limits=threads):
        return theta_of(model.fit(x, y))


def compare(name: str, rows: int) -> list[str]:
    whole = WORKLOADS[name](np.random.default_rng(0))
    everything, classes = Block(whole.matrix, whole.labels), whole.classes
    block, fresh = everything.take(np.arange(rows)), everything.take(np.arange(rows, 2 * rows))
    if block.matrix.sparse is not None:  # A vocabulary holds only the words that training saw.
        seen = np.unique(block.matrix.sparse.indices)
        block, fresh = select_columns(block, seen), select_columns(fresh, seen)
    x, y = Workload(block.matrix, block.labels).plain(), block.labels
    folds, alphas = list(StratifiedKFold(5).split(x, y)), alpha_grid(problem(block, classes))
    solvers = ["lbfgs", "newton-cg", *["newton-cholesky"] * (classes * x.shape[1] < 250)]
    peer = partial(theirs, x, y, alphas, folds)
    solver = min(solvers, key=lambda one: seconds(partial(peer, one, 1)))
    threads = min({1, thread_count()}, key=lambda count: seconds(partial(peer, solver, count)))
    runs = {
        "ours": partial(ours, block, classes, alphas, folds),
        "peer": partial(peer, solver, threads),
    }
    times = median_seconds(runs, 3)
    return [
        name,
        f"{rows:,} x {x.shape[1]:,}",
        str(len(alphas)),
        duration(times["ours"]),
        f"{duration(times['peer'])} ({solver})",
        f"{times['peer'] / times['ours']:.1f}x",
        *(f"{loss(fresh, run()):.5f}" for run in runs.values()),
    ]


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # The peer stops short at the weakest penalties, and says so.
    header = ["Workload", "Shape", "Alphas", "logitd", "Peer", "Speed-up", "Our loss", "Its loss"]
    print_table(header, [compare(name, rows) for name, rows in CASES.items()])
    print(machine())
