"""The learning rate, the ways a run may stop, and its curve."""

import re
from itertools import pairwise

import numpy as np
import pytest

from logitd.core.curve import MAX_POINTS, Curve
from logitd.core.problem import Controls
from logitd.core.solve import solve
from logitd.errors import Refusal
from tests.core.solvers.first_order.problems import SOLVERS, fit, mixed, problem_of, quick


@pytest.fixture(scope="module")
def problem():
    return problem_of(*mixed())


def test_auto_climbs_the_ladder_keeps_every_trial_and_takes_the_best(problem):
    solution, curve = fit(problem, solver="adam", max_iter=200)
    assert [trial.learning_rate for trial in curve.trials[:2]] == [0.1, 0.3]
    assert all(trial.items[0].iteration == 0 for trial in curve.trials)
    best = min(curve.trials, key=lambda trial: trial.items[-1].loss)
    assert (solution.learning_rate, solution.schedule) == (best.learning_rate, "cosine_restarts")
    rates = [trial.learning_rate for trial in curve.trials]
    assert min(rates) < best.learning_rate < max(rates)


def test_the_echoed_rate_and_schedule_repeat_the_run_with_no_trials(problem):
    chosen, _ = fit(problem, solver="sgd", max_iter=100)
    echoed = {"learning_rate": chosen.learning_rate, "schedule": chosen.schedule}
    again, curve = fit(problem, solver="sgd", max_iter=100, **echoed)
    np.testing.assert_array_equal(again.theta, chosen.theta)
    assert curve.trials == []


@pytest.mark.parametrize(
    ("controls", "schedule"),
    [
        ({"solver": "adam"}, "cosine_restarts"),
        ({"solver": "rmsprop"}, "cosine_svrg"),
        ({"solver": "sgd", "batch_size": 1}, "cosine_svrg"),
        ({"solver": "rmsprop", "schedule": "cosine"}, "cosine"),
    ],
)
def test_the_echoed_schedule_says_whether_batches_were_corrected(problem, controls, schedule):
    assert fit(problem, max_iter=20, **controls)[0].schedule == schedule


def test_restarts_let_a_loose_tol_end_a_run_at_the_end_of_an_early_cycle(problem):
    solution, _ = fit(problem, solver="sgd", tol=0.01)
    assert solution.converged
    assert solution.iterations <= solution.max_iter // 27
    assert solution.objective < 1.01 * solve(problem).objective


def test_gd_gives_up_its_further_aim_after_a_thousand_passes(problem):
    solution, _ = fit(problem, solver="gd", learning_rate=1.0)
    assert (solution.converged, solution.iterations) == (True, 1000)
    assert solution.gradient_norm > 1e-4


def test_auto_goes_below_the_ladder_for_raw_columns_in_large_units(problem):
    solution, curve = fit(problem, solver="gd", standardize=False, max_iter=50)
    assert curve.trials[0].diverged
    assert solution.learning_rate < 1e-4
    assert not solution.converged
    assert all(later.loss < earlier.loss for earlier, later in pairwise(curve.items))


def test_the_seed_decides_the_batches(problem):
    controls = quick("sgd") | {"max_iter": 20}
    first, same, other = (fit(problem, seed=seed, **controls)[0].theta for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, same)
    assert not np.allclose(first, other)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("rate", [1e3, 1e308])
def test_a_huge_rate_fails_keeps_its_curve_and_names_a_rate_that_works(problem, solver, rate):
    curve = Curve()
    with pytest.raises(Refusal) as refused:
        solve(problem, Controls(solver, max_iter=40, learning_rate=rate), curve=curve)
    assert refused.value.code == "diverged"
    assert curve.snapshot().items[0].iteration == 0

    named = float(re.search(r"`learning_rate` of (\S+) works", refused.value.detail)[1])
    solution, _ = fit(problem, solver=solver, max_iter=40, learning_rate=named)
    assert solution.objective < 1.1 * solve(problem).objective


def test_a_rate_that_only_hovers_is_not_converged(problem):
    solution, _ = fit(problem, solver="sgd", learning_rate=3.0, max_iter=500)
    assert (solution.converged, solution.stop_reason) == (False, "max_iter")
    assert solution.schedule == "constant"


def test_a_start_at_the_optimum_needs_no_update(problem):
    exact = solve(problem, Controls(tol=1e-10))
    solution, _ = fit(problem, exact.theta, **quick("adam"))
    assert (solution.converged, solution.iterations) == (True, 0)


def test_a_given_tol_is_met_and_a_looser_one_sooner(problem):
    loose, tight = (fit(problem, solver="gd", learning_rate=2, tol=tol)[0] for tol in (1e-2, 1e-4))
    assert (loose.converged, tight.converged) == (True, True)
    assert tight.gradient_norm <= 1e-4 < loose.gradient_norm <= 1e-2
    assert loose.iterations < tight.iterations


def test_stop_loss_ends_gd_at_the_first_objective_below_it(problem):
    limit = 1.05 * solve(problem).objective
    solution, curve = fit(problem, stop_loss=limit, **quick("gd"))
    assert solution.stop_reason == "stop_loss"
    assert curve.items[-1].loss < limit <= curve.items[-2].loss


def test_with_stop_loss_the_default_tol_does_not_end_the_run(problem):
    controls = {"solver": "momentum", "learning_rate": 1, "batch_size": 600, "max_iter": 600}
    assert fit(problem, **controls)[0].iterations < 600
    assert fit(problem, stop_loss=1e-9, **controls)[0].iterations == 600


@pytest.mark.parametrize(("solver", "checks_apart"), [("gd", 1), ("adam", 50)])
def test_patience_stops_once_held_out_loss_has_stopped_falling(solver, checks_apart):
    x, y = mixed(words=300)
    training, held_out = (
        problem_of(x.take(rows), y[rows], alpha=1e-6) for rows in (slice(300), slice(300, None))
    )
    controls = {"solver": solver, "learning_rate": 1.0 if solver == "gd" else 0.01}
    solution, curve = fit(training, patience=3, validation=held_out.blocks, **controls)
    best = min(curve.items, key=lambda point: point.validation_loss)
    assert (solution.stop_reason, solution.converged) == ("patience", False)
    assert 2 * checks_apart < solution.iterations - best.iteration <= 3 * checks_apart
    assert curve.items[-1].loss < best.loss


def test_a_long_run_has_a_bounded_curve_with_batch_losses(problem):
    assert len(fit(problem, tol=0, **quick("gd"))[1].items) <= MAX_POINTS
    _, curve = fit(problem, **quick("sgd"))
    assert all(point.batch_loss and point.gradient_norm for point in curve.items[1:])
