"""Fitting beside the fastest peer: `python -m benchmarks.fitting [--search] [workload ...]`.

Everyone minimizes the same objective on the same numbers. An answer counts if, judged from its
coefficients, it is within 1e-6 of the optimal objective and 0.005 of every optimal probability.
The fastest peer takes turns with logitd, which runs with its defaults.

`--search` finds that peer anew, which takes several times as long: each gets the loosest tolerance
that is accurate enough, and its better thread setting. Do that when a peer's version changes.
"""

import math
import statistics
import sys
import warnings
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import log_softmax
from threadpoolctl import ThreadpoolController

from benchmarks.support.harness import (
    duration,
    machine,
    median_seconds,
    peak_bytes,
    print_table,
    seconds,
)
from benchmarks.support.peers import Fit, peers
from benchmarks.support.workloads import HARD_WORKLOADS, WORKLOADS, Workload
from logitd.core.problem import Controls
from logitd.core.solve import solve
from logitd.core.threads import thread_count

GAP = 1e-6
PROBABILITY_ERROR = 0.005
TOLERANCES = [10.0**-power for power in range(2, 13)]
THREADS = ThreadpoolController()
# What `--search` found on two cores: the peer, its tolerance, and whether it uses every core.
FASTEST = {
    "small": ("newton-cholesky", 3e-3, True),
    "tall": ("lbfgs", 1e-4, False),
    "correlated": ("glum", 3e-4, True),
    "categories": ("glum", 3e-3, False),
    "softmax": ("lbfgs", 3e-5, False),
    "digits": ("newton-cg", 3e-6, True),
    "text": ("newton-cg", 3e-5, True),
    "lasso": ("skglm", 3e-4, False),
    "text-lasso": ("skglm", 1e-6, False),
    "rare-class": ("glum", 1e-5, False),
    "rare-levels": ("newton-cg", 1e-5, False),
    "tail-numbers": ("newton-cg", 1e-5, True),
    "sorted-rows": ("lbfgs", 1e-4, False),
    "heavy-tails": ("newton-cholesky", 3e-5, True),
    "near-collinear": ("newton-cholesky", 3e-3, True),
    "degree-4": ("newton-cholesky", 1e-5, True),
}


def fit(workload: Workload, tol: float | None = None) -> np.ndarray:
    return solve(workload.problem(), Controls(tol=tol)).theta


class Judge:
    """Scores coefficients without the code under test."""

    def __init__(self, workload: Workload) -> None:
        self._workload, self._x = workload, workload.plain()
        best = fit(workload, tol=1e-8)
        self._value, self._probabilities = self._measure(best)
        residuals = self._probabilities - np.eye(workload.classes)[workload.labels]
        residuals = residuals[:, -len(best) :] / len(residuals)
        slope, b, alpha = (self._x.T @ residuals).T, best[:, 1:], workload.alpha
        if workload.l1:
            slope += np.where(b == 0, -slope.clip(-alpha, alpha), alpha * np.sign(b))
        else:
            slope += alpha * b
        if max(np.abs(slope).max(), np.abs(residuals.sum(axis=0)).max()) > 1e-7:
            raise SystemExit("The reference fit does not meet the optimality conditions.")

    def errors(self, theta: np.ndarray) -> tuple[float, float]:
        value, probabilities = self._measure(theta)
        return value / self._value - 1, np.abs(probabilities - self._probabilities).max()

    def accepts(self, theta: np.ndarray) -> bool:
        gap, error = self.errors(theta)
        if gap < -GAP / 100:
            raise SystemExit("An answer beats the reference fit.")
        return gap <= GAP and error <= PROBABILITY_ERROR

    def _measure(self, theta):
        workload, b = self._workload, theta[:, 1:]
        scores = self._x @ b.T + theta[:, 0]
        logs = log_softmax(np.pad(scores, [(0, 0), (workload.classes - len(b), 0)]), axis=1)
        penalty = np.abs(b).sum() if workload.l1 else np.square(b).sum() / 2
        loss = -logs[np.arange(len(logs)), workload.labels].mean()
        return loss + workload.alpha * penalty, np.exp(logs)


@dataclass(frozen=True)
class Setting:
    name: str
    fit: Fit
    tol: float
    threads: int

    def __call__(self) -> np.ndarray:
        with THREADS.limit(limits=self.threads):
            return self.fit(self.tol)


def recorded_peer(name: str, workload: Workload) -> Setting:
    peer, tol, is_threaded = FASTEST[name]
    return Setting(peer, peers(workload)[peer], tol, thread_count() if is_threaded else 1)


def fastest_peer(workload: Workload, judge: Judge) -> Setting:
    timed: dict[Setting, float] = {}
    for name, run in peers(workload).items():
        # A first call pays for imports, and a single run is noisy: hence the margin.
        give_up = 1.5 * min(timed.values(), default=math.inf) + 0.05
        for tol in TOLERANCES:
            setting = Setting(name, run, tol, thread_count())
            taken, theta = _timed(setting)
            if taken > 1.5 * give_up:
                break
            if judge.accepts(theta):
                looser = Setting(name, run, 3 * tol, thread_count())
                setting = looser if judge.accepts(looser()) else setting
                for one in {setting, Setting(name, run, setting.tol, 1)}:
                    timed[one] = min(seconds(one) for _ in range(5 if taken < 0.1 else 1))
                break
            if taken > give_up:
                break
    return min(timed, key=timed.__getitem__)


def _timed(setting: Setting) -> tuple[float, np.ndarray]:
    answers = []
    return seconds(lambda: answers.append(setting())), answers[0]


def compare(name: str, workload: Workload, search: bool) -> tuple[float, list[str]]:
    # Column by column is how training lays out its numbers.
    encoded = replace(workload.matrix, dense=np.asfortranarray(workload.matrix.dense))
    judge, ours = Judge(workload), partial(fit, replace(workload, matrix=encoded))
    answer = ours()
    if not judge.accepts(answer):
        raise SystemExit(f"{name}: logitd's answer is not accurate enough.")
    peer = None if search else recorded_peer(name, workload)
    if peer is None or not judge.accepts((first := _timed(peer))[1]):
        peer = fastest_peer(workload, judge)
        first = _timed(peer)
    times = median_seconds({"ours": ours, "peer": peer}, 5 if first[0] < 0.5 else 3)
    ratio, (gap, error) = times["peer"] / times["ours"], judge.errors(answer)
    matrix = workload.matrix
    dense = matrix.entries == matrix.dense.size
    extra = peak_bytes(ours)
    return ratio, [
        name,
        f"{matrix.rows:,} x {matrix.width:,}",
        duration(times["ours"]),
        f"{peer.name}, tol {peer.tol:.0e}, {peer.threads} thr.",
        duration(times["peer"]),
        f"{ratio:.1f}x",
        f"{abs(gap):.0e}",
        f"{error:.0e}",
        f"{extra / 1e6:.1f} MB" + (f" ({1 + extra / matrix.dense.nbytes:.2f}x)" if dense else ""),
    ]


def main(arguments: list[str]) -> None:
    names, search = [each for each in arguments if each != "--search"], "--search" in arguments
    makers = WORKLOADS | HARD_WORKLOADS
    if unknown := set(names) - set(makers):
        raise SystemExit(f"No workload {', '.join(unknown)}. Choose from: {', '.join(makers)}.")
    warnings.simplefilter("ignore")  # Peers warn at the tolerances that are too loose or too tight.
    ratios, rows = [], []
    for name in names or makers:
        ratio, row = compare(name, makers[name](np.random.default_rng(0)), search)
        print(*row, sep="; ", file=sys.stderr)
        rows.append(row)
        if name in WORKLOADS:
            ratios.append(ratio)
    header = ["Workload", "Shape", "logitd", "Fastest peer", "Its time", "Speed-up", "Gap"]
    print_table([*header, "Probability error", "Extra memory (peak / matrix)"], rows)
    if ratios:
        print(f"\nGeometric mean, without the hard data: {statistics.geometric_mean(ratios):.1f}x.")
    print(machine())


if __name__ == "__main__":
    main(sys.argv[1:])
