"""A kind of column that is added as CONTRIBUTING.md says."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from logitd.model.columns.frame import Frame
from logitd.model.effects.listing import effects_of
from logitd.model.effects.rows import EffectRows
from logitd.model.encoder import Encoder
from logitd.model.features.base import Variable
from logitd.model.features.numeric import Measured
from logitd.model.terms.plain import Linear
from logitd.model.terms.term import Term
from tests.model.building import model_of, spec

PRICES = np.array([1.25, 2.5, 5.25])
FRAME = Frame(3, {"price": PRICES})


class Money(Measured, frozen=True, tag="money"):
    pass


class MoneyAndCents(Money, frozen=True, tag="cents"):
    def variables(self):
        return [*super().variables(), Variable("price (cents)", "number", 0.25, 0.5)]

    def evaluate(self, values, warnings):
        return [values, values % 1]


def test_each_of_its_numbers_has_a_column_and_a_name():
    feature = MoneyAndCents(spec("price", "cents"), 3.0, 1.25, 5.25, 0.0)
    encoder = Encoder((feature,), tuple(Term((Linear("price", at),)) for at in range(2)))
    assert_array_equal(encoder.encode(FRAME).dense.T, [PRICES, PRICES % 1])
    assert [each.name for each in encoder.regressors] == ["price", "price (cents)"]


def test_it_has_an_effect():
    feature = Money(spec("price", "money"), 3.0, 1.25, 5.25, 0.0)
    encoder = Encoder((feature,), (Term((Linear("price", 0),)),))
    model = model_of(encoder, coefficients=np.array([[2.0]]))
    [effect] = effects_of(model, EffectRows(encoder.inputs(FRAME), np.full(3, 1 / 3), 3)).items
    assert [point.effect for point in effect.points] == pytest.approx(2 * (PRICES - 3))
