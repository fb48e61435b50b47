"""Predictions as a caller gets them, after JSON."""

import msgspec

from logitd.model.prediction import predictor


class Predictor(predictor.Predictor):
    def many(self, *args):
        return msgspec.to_builtins(super().many(*args))

    def many_arrays(self, *args):
        return msgspec.to_builtins(super().many_arrays(*args))
