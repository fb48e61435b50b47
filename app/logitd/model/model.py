"""A model: all that a prediction needs. It never changes once made."""

from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from logitd.core.arrays import Floats
from logitd.core.families import FAMILIES
from logitd.core.families.family import Family
from logitd.errors import Refusal
from logitd.model.base import Storable, require
from logitd.model.columns.frame import ColumnSpec, Frame
from logitd.model.drift.baseline import Baseline
from logitd.model.drift.bins import Binning, baseline_bins
from logitd.model.encoder import Encoder
from logitd.model.features.base import WarnedRows, WarningCode
from logitd.model.inference import Inference
from logitd.model.scorecard import Scorecard
from logitd.tables.cells.cells import quoted

# Sums and differences of scores up to here stay finite.
LARGEST_SCORE = 1e300


class Trials(Storable, frozen=True):
    """Of a model whose target column held successes out of trials."""

    column: ColumnSpec
    as_shares: bool
    """Whether the successes were shares, and not counts."""


class Model(Storable, frozen=True):
    """k is the family's count of scores. Two classes have one: the log-odds of the second."""

    encoder: Encoder
    family_name: str
    classes: tuple[str, ...]
    positive_class: str | None
    reference_class: str | None
    """The class whose coefficients were held at zero, if any were."""
    coefficients: Floats
    """[k, p], in the order of the encoder's terms and in the user's units."""
    intercept: Floats
    """[k]."""
    fit_intercept: bool
    threshold: float | None
    target: ColumnSpec
    weights: ColumnSpec | None
    offset: ColumnSpec | None
    decision_shift: Floats | None
    """[k]: added to the scores for labelling only. This is how class weights move the labels."""
    inference: Inference
    trials: Trials | None = None
    drift_baseline: Baseline = ()
    """Empty in a model of format 1."""
    scorecard: Scorecard | None = None
    code_page: str | None = None
    """That of its training file. A file to score that is not Unicode is taken to have it too."""

    def __post_init__(self) -> None:
        count, binary = len(self.classes), len(self.classes) == 2
        require(2 <= count == len(set(self.classes)), "it needs two or more different classes")
        positive = self.classes[1] if binary else None
        require(self.positive_class == positive, "positive_class is not the second of two classes")
        require(self.reference_class in (None, *self.classes), "reference_class is not a class")
        require(self.threshold is None or 0 <= self.threshold <= 1, "threshold is not from 0 to 1")
        require(self.family_name in FAMILIES, "family_name is not a known family")
        k = self.family.score_count
        require((k == 1) == binary, "the family is for another number of classes")
        _require_finite(self.coefficients, (k, self.encoder.width), "coefficients")
        _require_finite(self.intercept, (k,), "intercept")
        if self.decision_shift is not None:
            _require_finite(self.decision_shift, (k,), "decision_shift")
        if self.family.ordered:
            self._check_cut_points()
        if self.trials:
            numeric = self.target.type == self.trials.column.type == "numeric"
            require(binary and numeric, "trials need two classes and numeric columns")
        else:
            require(self.target.type == "categorical", "the target is not categorical")
        for spec in filter(None, (self.weights, self.offset)):
            require(spec.type == "numeric", "weights and offset must be numeric")
        if self.offset:
            require(binary, "an offset needs two classes")
            shared = {spec.type for spec in self.encoder.specs if spec.name == self.offset.name}
            require(shared <= {"numeric"}, "the offset is also a feature of another type")
        if self.scorecard:
            fits = self.family_name == "binary" and not self.offset
            require(fits and self.scorecard.suits(self.encoder), "the scorecard is another model's")
        self._check_inference(k)
        _ = self.drift_bins

    def _check_cut_points(self) -> None:
        require(not self.coefficients[1:].any(), "a cut point has coefficients")
        require((np.diff(self.intercept[1:], prepend=0) >= 0).all(), "the cut points do not rise")
        require(self.decision_shift is None, "ordered classes take no decision_shift")

    def _check_inference(self, k: int) -> None:
        inference, shape = self.inference, (k, 1 + self.encoder.width)
        for array in (
            inference.std_errors,
            inference.p_values,
            inference.ci_low,
            inference.ci_high,
        ):
            require(array is None or array.shape == shape, "inference does not match the terms")
        for indices in inference.term_reasons.values():
            require(all(0 <= at < k * shape[1] for at in indices), "a reason is for no term")
        if (factor := inference.factor) is not None:
            require(
                factor.ndim == 2 and (1, len(factor)) == shape, "factor does not match the terms"
            )

    @cached_property
    def family(self) -> Family:
        return FAMILIES[self.family_name](len(self.classes))

    @property
    def score_classes(self) -> tuple[str, ...]:
        """For each score that has coefficients, the class that it favours."""
        return self.classes[-self.family.coefficient_rows :]

    @property
    def shown_threshold(self) -> float | None:
        """The reported probability from which a label is positive, with the shift allowed for."""
        if self.threshold is None or self.decision_shift is None:
            return self.threshold
        return float(expit(logit(self.threshold) - self.decision_shift[0]))

    @cached_property
    def drift_bins(self) -> list[Binning]:
        return baseline_bins(self.drift_baseline, self.encoder, self.classes)

    @cached_property
    def specs(self) -> tuple[ColumnSpec, ...]:
        """The columns that a prediction reads: the features, then any offset."""
        specs = self.encoder.specs
        if self.offset and all(spec.name != self.offset.name for spec in specs):
            return (*specs, self.offset)
        return specs

    @cached_property
    def unused(self) -> frozenset[str]:
        """The features that change no score and no interval. A row may leave them out."""
        sizes = np.count_nonzero(self.coefficients, axis=0)
        if self.inference.factor is not None:
            sizes += np.count_nonzero(self.inference.factor[1:], axis=1)
        owners = self.encoder.repeat(list(range(len(self.encoder.terms))))
        terms = (self.encoder.terms[at] for at in np.unique(owners[sizes > 0]).tolist())
        used = {factor.column for term in terms for factor in term.factors}
        return frozenset(self.encoder.variables) - used - {self.offset and self.offset.name}

    def deserves(self, warning: tuple[WarningCode, str]) -> bool:
        """Nothing stands in for a missing value that would have had no effect."""
        return warning[0] != "imputed" or warning[1] not in self.unused

    @cached_property
    def baselines(self) -> list[Floats]:
        """[k] for each of the encoder's contributions, with every feature at its average."""
        averages = {feature.spec.name: feature.average() for feature in self.encoder.features}
        return [part[:, 0] for _, part in self.encoder.contributions(averages, self.coefficients)]

    def scores(self, frame: Frame, first_row: int = 0) -> Floats:
        """[k, n], with the offset. `first_row` is the number of rows before the frame."""
        return self.scores_with_warnings(frame, first_row)[0]

    def scores_with_warnings(self, frame: Frame, first_row: int = 0) -> tuple[Floats, WarnedRows]:
        warnings: WarnedRows = {}
        with np.errstate(over="ignore", invalid="ignore"):
            scores = self.encoder.scores(frame, self.coefficients, self.intercept, warnings)
            if self.offset:
                scores += _offsets(frame, self.offset.name, first_row)
            if np.isnan(scores).any():
                self.encoder.check_domains(frame, first_row)
        check_scores(scores, first_row)
        return scores, {w: rows for w, rows in warnings.items() if rows.any() and self.deserves(w)}


def check_scores(scores: Floats, first_row: int) -> None:
    usable = (np.abs(scores) < LARGEST_SCORE).all(axis=0)
    if not usable.all():
        detail = "A number in this row is so large that its score overflows. Check the row's units."
        raise Refusal("invalid_cell", detail, first_row + 1 + int(np.argmin(usable)))


def _offsets(frame: Frame, name: str, first_row: int) -> Floats:
    offsets: Floats = frame.columns[name]
    if (missing := np.isnan(offsets)).any():
        detail = f"The offset {quoted(name)} is empty. Send a number; 0 adds nothing to the score."
        raise Refusal("missing_value", detail, first_row + 1 + int(missing.argmax()), name)
    return offsets


def _require_finite(array: Floats, shape: tuple[int, ...], name: str) -> None:
    require(array.shape == shape, f"{name} has the shape {array.shape} and not {shape}")
    require(np.all(np.abs(array) < LARGEST_SCORE), f"{name} holds a number that is not finite")
