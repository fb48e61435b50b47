"""The cost of one mini-batch update on 128 rows and 20 columns, with the loss curve included."""

from functools import partial

import numpy as np

from benchmarks.support.harness import machine, median_seconds, print_table
from logitd.core.curve import Curve
from logitd.core.design.blocks import Block, LocalBlocks
from logitd.core.design.matrix import Matrix
from logitd.core.families import family_for
from logitd.core.penalties.elastic_net import ElasticNet
from logitd.core.problem import Controls, FitProblem
from logitd.core.solve import solve
from logitd.core.solvers.first_order import RULES

ROWS, COLUMNS, UPDATES = 10_000, 20, 20_000


def run(problem: FitProblem, solver: str, schedule: str) -> None:
    controls = Controls(solver, UPDATES, tol=0.0, learning_rate=0.01, schedule=schedule)
    solution = solve(problem, controls, curve=Curve())
    assert solution.iterations == UPDATES


def main() -> None:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(ROWS, COLUMNS))
    y = (rng.logistic(size=ROWS) < x @ rng.normal(size=COLUMNS)).astype(int)
    blocks = LocalBlocks([Block(Matrix.of(x), y)])
    problem = FitProblem(
        blocks, family_for(2), ElasticNet(1 / ROWS), standardized=np.ones(COLUMNS, bool)
    )

    rows, schedules = [], ("constant", "cosine", "cosine_svrg")
    for solver in (solver for solver in RULES if solver != "gd"):
        taken = median_seconds({name: partial(run, problem, solver, name) for name in schedules}, 3)
        rows.append([solver, *(f"{taken[name] / UPDATES * 1e6:.1f} µs" for name in schedules)])
    print(f"The whole solve, divided by its {UPDATES:,} updates. {machine()}\n")
    print_table(["Solver", *(f"`{name}`" for name in schedules)], rows)


if __name__ == "__main__":
    main()
