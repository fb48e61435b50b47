"""Any selection of a table's rows as an encoder, as blocks, or as scores."""

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import repeat
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from logitd.core.arrays import Flags, Floats, Integers
from logitd.core.design.blocks import Block, Blocks
from logitd.model.columns.frame import ColumnSpec, Frame, NumericColumns, has_text, numeric_names
from logitd.model.encoder import Encoder, inputs_of
from logitd.model.model import Model
from logitd.model.terms.factor import Inputs
from logitd.schemas.datasets import Profile
from logitd.schemas.limits import Limits
from logitd.schemas.params import TrainParams
from logitd.tables.cells.columns import is_text, texts
from logitd.training.encoding.encoder import fit_encoder, summarize
from logitd.training.inputs.outcomes import Outcomes, Selection
from logitd.training.inputs.request import Roles
from logitd.training.inputs.shards import SUMMARIES_SHARE, Shard, Shards
from logitd.training.inputs.spill import Spill
from logitd.training.inputs.splits import Split, holdout, kfold


@dataclass(frozen=True)
class Share:
    """One part's selected rows, and their values."""

    rows: Flags
    labels: Integers
    weights: Floats | None
    offset: Floats | None


@dataclass(frozen=True)
class TrainingData:
    shards: Shards
    spill: Spill
    profile: Profile
    roles: Roles
    outcomes: Outcomes
    params: TrainParams
    limits: Limits
    start_model: Model | None
    """The one that `initial_weights` refers to."""

    @cached_property
    def splits(self) -> list[Split]:
        """Those of validation."""
        if self.params.validation == "none":
            return []
        split = kfold if self.params.validation == "kfold" else holdout
        return split(self.outcomes, self.outcomes.all_rows, self.params)

    def encoder(self, rows: Selection) -> Encoder:
        summaries = self.shards.map(_summarize, self.shares(rows), self.roles.features)
        read = partial(self.numbers, rows)
        terms, labels = self.roles.terms, self.outcomes.labels
        return fit_encoder(summaries, terms, self.params, self.limits, read, labels)

    def inputs(self, encoder: Encoder, rows: Selection) -> Inputs:
        """In this process's memory, so only for a sample."""
        others = [feature for feature in encoder.features if feature.spec.type != "numeric"]
        found = self.shards.map(_inputs, self.shards.split(rows.rows), self.roles.features, others)
        numbers = NumericColumns.joined([numbers for numbers, _ in found])
        numeric = (feature for feature in encoder.features if feature.spec.type == "numeric")
        inputs = inputs_of(numeric, Frame(rows.count, numbers.by_name(), numbers))
        for name in (feature.spec.name for feature in others):
            inputs[name] = [
                _joined(each) for each in zip(*(p[name] for _, p in found), strict=True)
            ]
        return inputs

    def numbers(self, rows: Selection, spec: ColumnSpec) -> tuple[Floats, Floats]:
        """One column for a transform to learn from, as `TrainingColumn.read` gives it."""
        values = np.concatenate(self.shards.column(spec))
        weights = np.ones(len(values)) if rows.weights is None else rows.weights
        # A row that is dropped for a gap elsewhere keeps its value: R's knots count it too.
        weightless = weights <= np.finfo(float).tiny
        values[~rows.rows & (self.outcomes.used | weightless)] = np.nan
        return values, np.where(rows.rows, weights, 0.0)

    def blocks(
        self, encoder: Encoder, rows: Selection, class_weights: Floats | None = None
    ) -> Blocks:
        return self.shards.blocks(_encode, self.shares(rows), encoder, class_weights)

    def score(self, encoder: Encoder, theta: Floats, rows: Selection, out: Floats) -> None:
        """As a prediction would. `theta` is in the order of the terms."""
        score = partial(self.shards.map, _score, self.shares(rows), encoder)
        self.spill.fill_scores(out, theta, score)

    def codes(self, column: str) -> Integers:
        """Over the rows used: equal cells share a code, and a missing cell is -1."""
        parts = self.shards.map(_cells, self.shards.split(self.outcomes.used), column)
        if any(is_text(part) for part in parts):
            parts = [texts(part) for part in parts]
        codes: Integers = (
            pc.dictionary_encode(pa.concat_arrays(parts)).indices.fill_null(-1).to_numpy()
        )
        return codes

    def shares(self, selection: Selection) -> list[Share]:
        outcomes, masks = self.outcomes, self.shards.split(selection.rows)
        parts = [Selection(mask, None) for mask in masks]
        vectors: list[Any] = [
            repeat(None) if values is None else map(Selection.of, parts, self.shards.split(values))
            for values in (outcomes.labels, selection.weights, outcomes.offset)
        ]
        return list(map(Share, masks, *vectors))


def _summarize(shard: Shard, share: Share, features: tuple[ColumnSpec, ...]) -> Any:
    summaries = summarize(shard.frame(features, share.rows), features, share.weights)
    # Only a text's counts of words grow with the part.
    return shard.hold(summaries, SUMMARIES_SHARE) if has_text(features) else summaries


def _encode(shard: Shard, share: Share, encoder: Encoder, class_weights: Floats | None) -> Block:
    weights = share.weights
    if class_weights is not None:
        weights = class_weights[share.labels] * (1.0 if weights is None else weights)
    matrix = encoder.encode(shard.frame(encoder.specs, share.rows))
    return Block(matrix, share.labels, weights, share.offset)


def _score(shard: Shard, share: Share, encoder: Encoder, theta: Floats) -> Floats:
    scores = encoder.bulk_scores(shard.frame(encoder.specs, share.rows), theta[:, 1:], theta[:, 0])
    return scores if share.offset is None else scores + share.offset


def _inputs(shard: Shard, rows: Flags, features: tuple[ColumnSpec, ...], others: Any) -> Any:
    frame = shard.frame(features, rows)
    return frame.numeric(numeric_names(features)), inputs_of(others, frame)


def _joined(parts: tuple[Any, ...]) -> Any:
    return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.concatenate(parts)


def _cells(shard: Shard, rows: Flags, column: str) -> pa.Array:
    return shard.cells(column).filter(rows)
