"""The rows that effects are measured on."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from logitd.core.arrays import Floats
from logitd.model.encoder import Encoder
from logitd.model.features.base import Feature, Variable
from logitd.model.features.text import Text
from logitd.model.terms.factor import Inputs

SIMULATED_ROWS = 256


@dataclass(frozen=True)
class EffectRows:
    inputs: Inputs
    shares: Floats
    """[n], with a sum of 1."""
    count: int | None
    """Of the training rows among them."""

    @property
    def is_training(self) -> bool:
        return self.count is not None

    @classmethod
    def simulated(cls, encoder: Encoder) -> Self:
        """Where training's are not at hand. They rank the effects, and give no figure."""
        random = np.random.default_rng(0)
        inputs = {
            feature.spec.name: [_draw(feature, each, random) for each in feature.variables()]
            for feature in encoder.features
        }
        return cls(inputs, np.full(SIMULATED_ROWS, 1 / SIMULATED_ROWS), None)


def word_shares(feature: Text) -> Floats:
    """The share of the rows that has each word, to within the smoothing of its idf."""
    return np.asarray(np.exp(np.subtract(1, feature.idf)))


def single_words(words: Any, size: int) -> Any:
    """Texts of one word each, as their variable."""
    count = len(words)
    return sparse.csr_array((np.ones(count), words, np.arange(count + 1)), (count, size))


def _draw(feature: Feature, variable: Variable, random: np.random.Generator) -> Any:
    if isinstance(feature, Text):
        shares = word_shares(feature) + np.finfo(float).tiny
        if not len(shares):
            return sparse.csr_array((SIMULATED_ROWS, 0))
        words = random.choice(len(shares), SIMULATED_ROWS, p=shares / shares.sum())
        return single_words(words, len(shares))
    if variable.shares:
        return random.choice(len(variable.shares), SIMULATED_ROWS, p=variable.shares)
    if variable.kind == "missing":
        return random.random(SIMULATED_ROWS) < feature.average()[1]
    return random.permutation(np.linspace(variable.low, variable.high, SIMULATED_ROWS))
