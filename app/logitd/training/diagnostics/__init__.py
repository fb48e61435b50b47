"""A check for each assumption of the model. One that fails is also a warning."""

from logitd.core.threads import map_threads
from logitd.schemas.base import Notice
from logitd.schemas.reports.statistics import Check, Diagnostics
from logitd.training.diagnostics.additivity import additivity
from logitd.training.diagnostics.independence import independence
from logitd.training.diagnostics.leakage import leakage
from logitd.training.diagnostics.linearity import linearity
from logitd.training.diagnostics.multicollinearity import multicollinearity
from logitd.training.diagnostics.overdispersion import overdispersion
from logitd.training.diagnostics.proportional_odds import proportional_odds
from logitd.training.diagnostics.sample import Sample
from logitd.training.diagnostics.sample_size import sample_size
from logitd.training.diagnostics.separation import separation
from logitd.training.fitting.fit import Fitted

# Each check, with the code of its warning. One that is for another kind of target finds None.
CHECKS = (
    (separation, "separation"),
    (multicollinearity, "collinear"),
    (linearity, "nonlinear"),
    (additivity, "missed_interaction"),
    (sample_size, "few_events"),
    (independence, "dependent_rows"),
    (leakage, "leakage"),
    (proportional_odds, "unequal_odds"),
    (overdispersion, "overdispersed"),
)
# With a smaller sample, threads would only take turns at the interpreter.
THREADED_ENTRIES = 50_000


def diagnose(fitted: Fitted) -> tuple[Diagnostics, list[Notice]]:
    sample = Sample.of(fitted)
    checks, warnings = [], []
    each = map_threads if sample.matrix.entries > THREADED_ENTRIES else map
    findings = each(lambda check: check[0](fitted, sample), CHECKS)
    for (run, code), finding in zip(CHECKS, findings, strict=True):
        if finding is None:
            continue
        checks.append(Check(name=run.__name__, **finding._asdict()))
        if finding.status == "failed":
            warnings.append(Notice(code=code, columns=finding.columns, detail=finding.detail))
    return Diagnostics(items=checks), warnings
