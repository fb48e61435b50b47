"""A model as ONNX operators, in double precision throughout."""

import json
import math
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from onnx import TensorProto

from logitd.core.arrays import Floats
from logitd.core.families.ordinal import class_bounds
from logitd.exports.onnx_graph import Graph, strings
from logitd.exports.translation import (
    NO_NUMBER,
    NUMBER,
    Positions,
    Symbol,
    constants,
    link_for,
    read_features,
    translate,
)
from logitd.model.columns.frame import ColumnSpec
from logitd.model.features.categorical import Categorical
from logitd.model.features.date import Unit
from logitd.model.features.numeric import Measured
from logitd.model.model import Model
from logitd.model.terms.factor import ONE
from logitd.schemas.params.values import DEFAULT_THRESHOLD
from logitd.tables.cells.cells import missing_numbers

# The calendar repeats every 400 years, which are this many days. Day 0 was a Thursday.
CYCLE_DAYS, FIRST_WEEKDAY = 146_097, 3
# Runs of spaces become one between this many of a level's first words.
MOST_WORDS = 16
_OPERATORS = {"+": "Add", "-": "Sub", "*": "Mul", "/": "Div"}


def export_onnx(model: Model) -> bytes:
    """One input a feature; the outputs `label`, `probabilities` and a scorecard's `points`."""
    types, read = dict.fromkeys(["categorical", "text"], TensorProto.STRING), read_features(model)
    inputs = {spec.name: types.get(spec.type, TensorProto.DOUBLE) for spec in model.specs}
    graph = Graph(inputs, sorted(model.unused - {feature.spec.name for feature in read}))
    writer = _OnnxWriter(graph, [feature for feature in read if isinstance(feature, Categorical)])
    translate(model, writer)
    op, scores = graph.op, writer.scores(constants(model))
    if model.scorecard:
        scores, points = op("Gather", scores, [0], axis=1), op("Gather", scores, 1, axis=1)

    shifted = scores if model.decision_shift is None else op("Add", scores, model.decision_shift)
    link = link_for(model, {"binary": _logistic, "softmax": _softmax, "ordinal": _ordinal})
    probabilities, chosen = link(model, graph, scores, shifted)
    unscored = op("IsNaN", op("Gather", probabilities, 0, axis=1))
    labels = op("Gather", strings([*model.classes, ""]), op("Where", unscored, -1, chosen))

    graph.output("label", labels, TensorProto.STRING)
    graph.output("probabilities", probabilities, TensorProto.DOUBLE, len(model.classes))
    if model.scorecard:
        graph.output("points", op("Cast", points, to=TensorProto.INT64), TensorProto.INT64)
    return graph.serialize({"classes": json.dumps(model.classes)})


def _logistic(model: Model, graph: Graph, scores: str, shifted: str) -> tuple[str, str]:
    """The probabilities, and the index of the label."""
    op, threshold = graph.op, DEFAULT_THRESHOLD if model.threshold is None else model.threshold
    positive = op("GreaterOrEqual", op("Sigmoid", shifted), float(threshold))
    chosen = op("Cast", op("Squeeze", positive, [1]), to=TensorProto.INT64)
    return op("Sigmoid", op("Mul", scores, [-1.0, 1.0])), chosen


def _softmax(model: Model, graph: Graph, scores: str, shifted: str) -> tuple[str, str]:
    return graph.op("Softmax", scores, axis=1), graph.op("ArgMax", shifted, axis=1, keepdims=0)


def _ordinal(model: Model, graph: Graph, scores: str, shifted: str) -> tuple[str, str]:
    op, (lower, upper, factors) = graph.op, class_bounds(model.intercept)
    above, below = op("Sigmoid", op("Sub", scores, lower)), op("Sigmoid", op("Sub", upper, scores))
    probabilities = op("Mul", op("Mul", above, below), factors)
    return probabilities, op("ArgMax", probabilities, axis=1, keepdims=0)


class _OnnxWriter:
    """Values are [n], and scores [n, k]."""

    def __init__(self, graph: Graph, categorical: list[Categorical]) -> None:
        self._graph, self._op = graph, graph.op
        self._categorical = {feature.spec.name: at for at, feature in enumerate(categorical)}
        words = (len(level.split()) for feature in categorical for level in feature.levels)
        self._words = min(max(words, default=1), MOST_WORDS)
        self._terms: list[str] = []
        self._weights: list[Floats] = []
        self._looked_up: list[str] = []

    def scores(self, intercept: Floats) -> str:
        op, parts = self._op, list(self._looked_up)
        if self._terms:
            stacked = op("Reshape", op("Concat", *self._terms, axis=0), [len(self._terms), -1])
            # Runtimes before 1.26 fuse Transpose and MatMul into an operator that lacks doubles.
            parts.append(op("Gemm", stacked, np.array(self._weights), transA=1))
        return op("Sum", *parts, intercept)

    def number(self, feature: Measured) -> Symbol:
        return Symbol(self, self._filled(feature.spec, feature.mean))

    def offset(self, spec: ColumnSpec) -> Symbol:
        return Symbol(self, self._filled(spec, math.nan))

    def missing(self, spec: ColumnSpec) -> Symbol:
        return self._node("Cast", self._absent(spec), to=TensorProto.DOUBLE)

    def arithmetic(self, operator: str, left: Symbol | float, right: Symbol | float) -> Symbol:
        return self._node(_OPERATORS[operator], left, right)

    def log(self, value: Symbol) -> Symbol:
        positive = self._node("Greater", value, 0.0)
        return self._node("Log", self._node("Where", positive, value, math.nan))

    def bin(self, value: Symbol, edges: Sequence[float]) -> Symbol:
        reached = self._node("GreaterOrEqual", self._node("Unsqueeze", value, [1]), edges)
        counted = self._node("Cast", reached, to=TensorProto.INT64)
        return self._node("ReduceSum", counted, [1], keepdims=0)

    def take(self, values: Any, position: Symbol) -> Symbol:
        return self._node("Gather", values, position)

    def add(self, table: Floats, position: Symbol | int, value: Symbol | float) -> None:
        if isinstance(position, int):
            assert isinstance(value, Symbol)
            self._terms.append(value.code)
            self._weights.append(table[:, position])
            return
        scores = self.take(table.T, position)
        if value is not ONE:
            scores = self._node("Mul", scores, self._node("Unsqueeze", value, [1]))
        self._looked_up.append(scores.code)

    def level(self, feature: Categorical, positions: Positions) -> Symbol:
        spec = feature.spec
        op, row = self._op, self._categorical[spec.name]
        # Gather would be plainer, but ONNX Runtime 1.32 copies only the first text of a row.
        trimmed, spaced, lowered = (
            op("Reshape", op("Slice", texts, [row], [row + 1]), [-1]) for texts in self._texts
        )
        unseen = len(feature.shares)
        key = spaced if spec.spelling.case_sensitive else lowered
        found = self._graph.look_up(key, _with_other_spaces(positions.texts), unseen)
        if positions.numbers:
            plain, code = (op("RegexFullMatch", trimmed, pattern=p) for p in (NUMBER, NO_NUMBER))
            is_number = op("And", plain, op("Not", code))
            value = op(
                "Cast", op("Where", is_number, trimmed, strings(["0"])), to=TensorProto.DOUBLE
            )
            by_value = self._graph.look_up_numbers(value, positions.numbers, unseen)
            found = op("Where", is_number, by_value, found)
        if markers := dict.fromkeys(spec.spelling.na_values, 1):
            marked = self._graph.look_up(trimmed, _with_other_spaces(markers), 0)
            found = op("Where", op("Equal", marked, 1), positions.texts[""], found)
        return Symbol(self, found)

    def calendar(self, spec: ColumnSpec, unit: Unit) -> Symbol:
        op = self._op
        hours = op("Floor", op("Div", self._filled(spec, 0.0), 3600.0))
        counted = hours if unit == "hour" else op("Floor", op("Div", hours, 24.0))
        counted = op("Cast", counted, to=TensorProto.INT64)
        if unit == "month":
            index = self._month(counted)
        elif unit == "weekday":
            index = op("Mod", op("Add", counted, FIRST_WEEKDAY), 7)
        else:
            index = op("Mod", counted, 24)
        return self._node("Where", self._absent(spec), -1, index)

    def _node(self, kind: str, *inputs: Any, **attributes: Any) -> Symbol:
        given = (each.code if isinstance(each, Symbol) else each for each in inputs)
        return Symbol(self, self._op(kind, *given, **attributes))

    def _month(self, days: str) -> str:
        months = np.arange(CYCLE_DAYS).astype("datetime64[D]").astype("datetime64[M]").astype(int)
        month = self._op("Gather", (months % 12).astype(np.int8), self._op("Mod", days, CYCLE_DAYS))
        return self._op("Cast", month, to=TensorProto.INT64)

    def _filled(self, spec: ColumnSpec, fill: float) -> str:
        return self._op("Where", self._absent(spec), fill, spec.name)

    def _absent(self, spec: ColumnSpec) -> str:
        absent = self._op("IsNaN", spec.name)
        for marker in sorted(missing_numbers(spec.spelling.na_values)):
            absent = self._op("Or", absent, self._op("Equal", spec.name, marker))
        return absent

    @cached_property
    def _texts(self) -> tuple[str, str, str]:
        """[categorical features, n]: the cells trimmed, then single-spaced, then in lower case."""
        op = self._op
        # Splitting gives as many columns as the longest text has words, so a full one is added.
        cells = op("Concat", strings(["word " * self._words]), *self._categorical, axis=0)
        trimmed = self._trimmed(cells)
        spaced = self._single_spaced(trimmed) if self._words > 1 else trimmed
        lowered = op(
            "StringNormalizer", spaced, case_change_action="LOWER", is_case_sensitive=1, locale="C"
        )

        def by_feature(texts: str) -> str:
            given = op("Slice", texts, [1], [np.iinfo(np.int64).max])
            return op("Reshape", given, [len(self._categorical), -1])

        return by_feature(trimmed), by_feature(spaced), by_feature(lowered)

    def _trimmed(self, texts: str) -> str:
        return self._op("Reshape", self._op("StringSplit", texts, maxsplit=0), [-1])

    def _single_spaced(self, texts: str) -> str:
        op = self._op
        words = op("StringSplit", texts, maxsplit=self._words - 1)
        joined, *rest = (op("Slice", words, [at], [at + 1], [1]) for at in range(self._words))
        for word in rest:
            joined = op("StringConcat", op("StringConcat", joined, strings([" "])), word)
        return self._trimmed(op("Reshape", joined, [-1]))


def _with_other_spaces(positions: dict[str, int]) -> dict[str, int]:
    """To ONNX Runtime, any white space but the plain one is a letter."""
    keys = {}
    for text, at in positions.items():
        keys[f"\t{text}"] = keys[f"{text}\t"] = keys[f"{text}\xa0"] = keys[text] = at
        if " " in text:
            spaced = re.sub(" +", " ", text, count=MOST_WORDS - 1)
            keys |= {spaced.replace(" ", space): at for space in " \t\n\xa0"}
    return keys
