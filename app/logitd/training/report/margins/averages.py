"""The average change in each class's probability, with its gradient for the delta method."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from logitd.core.arrays import Flags, Floats
from logitd.core.design.blocks import Block
from logitd.core.families.family import Family
from logitd.core.inference.derivatives import ProbabilityDerivatives
from logitd.model.terms.factor import ONE, Entry
from logitd.model.terms.operations import BATCH
from logitd.model.terms.term import Term
from logitd.training.fitting.fit import Fitted
from logitd.training.report.margins.changes import Change
from logitd.training.report.rows import AveragedRows

CHUNK_ENTRIES = 2**17
IMAGINARY_STEP = 1e-20
SCORE_STEP = 1e-5


class Averages(NamedTuple):
    estimates: Floats
    """[effects, classes]."""
    gradients: Floats | None = None
    """[effects, classes, k, 1 + p], in the order of the terms."""
    moved: Flags | None = None
    """[effects, 1 + p]: the columns of the design matrix that the change moves."""
    sampling_variances: Floats | float = 0.0
    """[effects, classes]: about the averages over all rows. It comes with the gradients."""


class _ComplexStep:
    """At x + ih, the imaginary part of a factor's value is h times its derivative, to rounding."""

    take = staticmethod(np.take)
    log = staticmethod(np.log)

    def bin(self, value: Any, edges: Sequence[float]) -> Any:
        if not np.iscomplexobj(value):
            return BATCH.bin(value, edges)
        # A curve is flat beyond its last knot, so the rows at that knot take the slope below it.
        return BATCH.bin(value.real, edges) - (value.real == edges[-1])


class Averager:
    def __init__(
        self,
        fitted: Fitted,
        b: Floats,
        rows: AveragedRows,
        classes: Sequence[int],
        with_gradients: bool,
    ) -> None:
        self._fitted, self._rows, self._classes = fitted, rows, classes
        self._with_gradients = with_gradients
        self._family, self._b = fitted.problem.family, b
        self._scores = fitted.scores[:, rows.indices] + fitted.shift[:, None]
        self._order = np.argsort(np.append(-1, fitted.encoder.matrix_order))

    def of_lines(self, changes: Sequence[Change], every_row: bool) -> Averages:
        """They differ only by their slopes, so one pass serves them all."""
        places = np.array([change.terms[0][1].start for change in changes])
        slopes, fitted = self._b[:, places].T, self._fitted
        if not self._with_gradients:
            # One class at a time, since there may be a thousand.
            each = (self._derivatives_of([label]).first.sum(axis=2) for label in self._classes)
            return Averages(slopes @ np.concatenate(list(each)).T)
        asked = self._family, fitted.solution.theta, self._classes
        total, first, second = (
            fitted.problem.blocks.sum(_line_sums, *asked)
            if every_row
            else _line_sums(replace(self._block, weights=self._rows.shares), *asked)
        )
        gradients = np.tensordot(slopes, second[..., self._order] / total, 1)
        gradients[np.arange(len(places)), :, :, 1 + places] += first / total
        moved = np.arange(len(self._order)) == 1 + places[:, None]
        chance = 0.0 if every_row else self._sampling_variances(self._derivatives.first, slopes)
        return Averages(slopes @ first.T / total, gradients, moved, chance)

    def of_derivative(self, change: Change) -> Averages:
        variables = list(self._rows.inputs[change.column])
        variables[change.variable] = variables[change.variable] + 1j * IMAGINARY_STEP
        inputs = {**self._rows.inputs, change.column: variables}
        entries = [
            [(at, x.imag / IMAGINARY_STEP) for at, x in term.entries(inputs, _ComplexStep())]
            for term, _ in change.terms
        ]
        moves = np.broadcast_to(self._own_scores(change, entries)[:, 0], self._scores.shape)
        if not self._with_gradients:
            return Averages(self._central_difference(moves)[None])
        first = self._derivatives.first
        parts = (first * moves).sum(axis=1)[None]
        own = self._own_gradients(change, entries, first[:, :, None])
        gradients = self._transposed(self._derivatives.second_times(moves)[:, :, None]) + own
        moved = np.asarray(own.any(axis=(1, 2)))
        return Averages(parts.sum(axis=2), gradients, moved, self._sampling_variances(parts))

    def of_settings(self, change: Change, settings: dict[int, Any]) -> Averages:
        """Every row takes each setting in turn."""
        entries = [term.entries(self._rows.inputs, BATCH) for term, _ in change.terms]
        rest = self._scores[:, None] - self._own_scores(change, entries)
        step = max(CHUNK_ENTRIES // rest.size // len(self._classes), 1)
        parts = [
            self._at(change, rest, {i: v[start : start + step, None] for i, v in settings.items()})
            for start in range(0, len(change.names) + 1, step)
        ]
        estimates, *others = (np.concatenate(each) for each in zip(*parts, strict=True))
        if not others:
            return Averages(estimates[1:] - estimates[0])
        gradients, used, by_row = others
        chance = self._sampling_variances(by_row[1:] - by_row[0])
        return Averages(
            estimates[1:] - estimates[0], gradients[1:] - gradients[0], used[1:] | used[0], chance
        )

    def _sampling_variances(self, parts: Floats, slopes: Floats | None = None) -> Floats | float:
        """[effects, classes], for the rows' weighted parts of them, [effects, classes, n].

        With `slopes`, [effects, k], the parts are [classes, k, n], and each effect combines them.
        """
        if not (unsampled := 1 - self._rows.chances).any():
            return 0.0
        deviations = parts - parts.sum(axis=-1, keepdims=True) * self._rows.shares
        deviations *= np.sqrt(unsampled)
        if slopes is None:
            return np.asarray(np.vecdot(deviations, deviations))
        spread = deviations @ deviations.swapaxes(1, 2)
        return np.asarray(np.vecdot(slopes @ spread, slopes).T)

    def _central_difference(self, moves: Floats) -> Floats:
        """[classes]. It needs no derivative for each class and score."""
        step = SCORE_STEP / np.abs(moves).max(axis=0).clip(min=1e-300)
        up, down = (self._family.probabilities(self._scores + s * moves) for s in (step, -step))
        return np.asarray(((up - down) @ (self._rows.shares / step / 2))[list(self._classes)])

    def _at(self, change: Change, rest: Floats, settings: dict[int, Any]) -> tuple[Any, ...]:
        """The average probabilities at each of some settings, given as [settings, 1]."""
        variables = enumerate(self._rows.inputs[change.column])
        inputs = {**self._rows.inputs, change.column: [settings.get(*each) for each in variables]}
        entries = [term.entries(inputs, BATCH) for term, _ in change.terms]
        scores, shares = rest + self._own_scores(change, entries), self._rows.shares
        flat, shape = scores.reshape(len(scores), -1), (len(self._classes), *scores.shape)
        if not self._with_gradients:
            family, is_binary = self._family, len(self._classes) == 1
            chances = (
                family.probability_by_class(flat)(1) if is_binary else family.probabilities(flat)
            )
            return ((chances.reshape(shape[0], *shape[2:]) @ shares).T,)
        weights = np.tile(shares, scores.shape[1])
        found = ProbabilityDerivatives(self._family, flat, self._classes, weights)
        first = found.first.reshape(shape)
        gradients, own = self._transposed(first), self._own_gradients(change, entries, first)
        for _, span in change.terms:
            gradients[..., 1:][..., span] = own[..., 1:][..., span]
        by_row = found.probabilities.reshape(shape[0], *shape[2:]).swapaxes(0, 1)
        return by_row.sum(axis=2), gradients, own.any(axis=(1, 2)), by_row

    def _own_scores(self, change: Change, entries: list[list[Entry]]) -> Floats:
        """[k, settings or 1, n or 1]: the share of the terms that the change bears on."""
        scores = np.zeros((len(self._b), 1, 1))
        for (term, span), own in zip(change.terms, entries, strict=True):
            table = term.table(self._b[:, span])
            for at, x in own:
                scores = scores + table.take(np.atleast_2d(at), axis=1) * x
        return scores

    def _own_gradients(self, change: Change, entries: list[list[Entry]], first: Floats) -> Floats:
        """As `_transposed`, for those terms' columns alone, with these entries."""
        gradients = np.zeros((*first.shape[:3], len(self._order)))
        for (term, span), own in zip(change.terms, entries, strict=True):
            gradients[..., 1:][..., span] = _coefficient_sums(term, own, first)
        return np.moveaxis(gradients, 2, 0)

    def _transposed(self, values: Floats) -> Floats:
        """[1 X]' v, from [classes, k, settings, n] to [settings, classes, k, 1 + p]."""
        sums = self._block.matrix.transposed_times(values.reshape(-1, values.shape[-1]))
        return np.moveaxis(sums[:, self._order].reshape(*values.shape[:3], -1), 2, 0)

    @cached_property
    def _block(self) -> Block:
        return self._fitted.problem.blocks.take(self._rows.indices)

    @cached_property
    def _derivatives(self) -> ProbabilityDerivatives:
        return self._derivatives_of(self._classes)

    def _derivatives_of(self, classes: Sequence[int]) -> ProbabilityDerivatives:
        return ProbabilityDerivatives(self._family, self._scores, classes, self._rows.shares)


def _coefficient_sums(term: Term, entries: list[Entry], values: Floats) -> Floats:
    """Each of the term's columns times the values, summed along their last axis."""
    tables = term.table(np.eye(term.width))
    sums = np.zeros((*values.shape[:-1], tables.shape[1]))
    starts = np.arange(0, sums.size, tables.shape[1]).reshape(*values.shape[:-1], 1)
    for at, x in entries:
        products = values if x is ONE else values * x
        if np.shape(at)[-1:] in ((), (1,)):
            products = products.sum(axis=-1, keepdims=True)
        sums += np.bincount((starts + at).ravel(), products.ravel(), sums.size).reshape(sums.shape)
    return np.asarray(sums @ tables.T)


def _line_sums(
    block: Block, family: Family, theta: Floats, classes: Sequence[int]
) -> tuple[float, Floats, Floats]:
    """The weight; the first derivatives; and their gradients, [k, classes, k, 1 + p]."""
    scores, weights = block.scores(theta), block.weighted(np.ones(block.rows))
    found = ProbabilityDerivatives(family, scores, classes, weights)
    gradients = []
    for unit in np.eye(len(theta)):
        second = found.second_times(np.repeat(unit[:, None], block.rows, axis=1))
        gradients.append(block.matrix.transposed_times(second.reshape(-1, block.rows)))
    shape = len(theta), len(classes), *theta.shape
    return weights.sum(), found.first.sum(axis=2), np.reshape(gradients, shape)
