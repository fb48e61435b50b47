"""All that a report needs the design matrix for, so that its memory can then be freed."""

from typing import NamedTuple

from logitd.core.arrays import Floats
from logitd.model.effects.rows import EffectRows
from logitd.model.inference import Inference
from logitd.schemas.reports.effects import FeatureTests, Margins
from logitd.schemas.reports.statistics import FitStatistics
from logitd.training.fitting.fit import Fitted
from logitd.training.report.feature_tests import feature_tests
from logitd.training.report.inference import infer
from logitd.training.report.margins import margins
from logitd.training.report.rows import AveragedRows


class Findings(NamedTuple):
    inference: Inference
    statistics: FitStatistics
    tests: FeatureTests
    margins: Margins
    rows: EffectRows
    root: Floats | None
    """As `effects_of` takes it."""


def findings_of(fitted: Fitted) -> Findings:
    inference, statistics, covariance = infer(fitted)
    rows = AveragedRows(fitted)
    return Findings(
        inference,
        statistics,
        feature_tests(fitted, inference, covariance),
        margins(fitted, rows, inference, covariance),
        EffectRows(rows.inputs, rows.shares, rows.count),
        covariance.user_root if covariance else None,
    )
