"""The first-order solvers as a caller meets them: through a running server."""

import numpy as np
import pytest

from tests.api.tables import WAIT
from tests.core.solvers.first_order.problems import BATCH_SOLVERS, unit_square

X, Y = unit_square()
DEMO = {
    "X": X.tolist(),
    "y": Y.tolist(),
    "fit_intercept": False,
    "penalty": "none",
    "standardize": False,
    "initial_weights": [1, -3],
    "batch_size": 128,
    "max_iter": 4000,
    "stop_loss": 0.1,
}


@pytest.mark.parametrize("solver", BATCH_SOLVERS)
def test_the_classic_demo(http, solver):
    rate = 0.1 if solver == "sgd" else 0.05
    request = DEMO | {"solver": solver, "learning_rate": rate}
    if solver != "adam":  # Validation repeats the fit for each fold, and Adam's is the shortest.
        request["validation"] = "none"
    job = http.post("/train", json=request, headers=WAIT)
    assert job.status_code == 200, job.text
    route = f"/models/{job.json()['model']}"
    model, curve = http.get(route).json(), http.get(f"{route}/loss").json()["items"]

    assert model["metrics"]["train"]["accuracy"] > 0.97
    assert curve[0]["loss"] == pytest.approx(np.logaddexp(0, (1 - 2 * Y) * (X @ [1, -3])).mean())
    assert curve[-1]["loss"] == pytest.approx(model["fit"]["objective"])
    assert curve[-1]["iteration"] == model["fit"]["iterations"]


def test_a_diverged_job_keeps_its_curve_and_its_trials(http):
    request = {"X": DEMO["X"], "y": DEMO["y"], "solver": "gd", "learning_rate": 1e6}
    problem = http.post("/train", json=request, headers=WAIT).json()
    assert problem["code"] == "diverged"

    curve = http.get(f"/jobs/{problem['job']}/loss").json()
    assert curve["items"][-1]["loss"] > curve["items"][0]["loss"]
    tried = [f"of {trial['learning_rate']:g} works" for trial in curve["trials"]]
    assert any(advice in problem["detail"] for advice in tried)
