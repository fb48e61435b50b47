"""Train every optimizer on the penguins table, and draw their loss curves together.

    python examples/compare_optimizers.py [FIGURE.svg]

It calls the server at LOGITD_URL, with LOGITD_API_KEY if that is set.
"""

import sys
from pathlib import Path

from logitd.client import Client
from logitd.plots.loss import loss_svg

PENGUINS = Path(__file__).with_name("penguins.csv")
SOLVERS = ["newton", "lbfgs", "gd", "sgd", "momentum", "nesterov", "rmsprop", "adam"]


def main(figure: str = "optimizers.svg") -> None:
    curves = {}
    print(f"{'solver':10}{'rate':>6}{'updates':>9}{'objective':>12}  stop reason")
    with Client() as client:
        for solver in SOLVERS:
            model = client.train(PENGUINS, target="sex", solver=solver, validation="none")
            curves[solver] = client.loss(model.id)
            fit, rate = model.fit, model.params["learning_rate"] or "-"
            print(
                f"{solver:10}{rate:>6}{fit.iterations:>9}{fit.objective:>12.6f}  {fit.stop_reason}"
            )
    Path(figure).write_text(loss_svg(curves), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
