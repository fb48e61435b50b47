"""The simulated births that R's figures are recorded on, and a fit of them."""

from pathlib import Path

import numpy as np
import pandas as pd

from tests.support.training import fit

TABLE = pd.read_csv(Path(__file__).parents[1] / "encoding" / "births.csv").assign(
    stage=lambda t: np.digitize(t.visits, [1, 4]), rare=lambda t: t.low * (t.age > 42)
)
COUNTED = {"weights": "w", "weight_kind": "frequency"}


def unpenalized(formula, table=TABLE, **params):
    params = {"target": None, "penalty": "none", "validation": "none"} | params
    return fit(table, formula=formula, **params)
