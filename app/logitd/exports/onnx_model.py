"""A model as ONNX operators, in double precision throughout."""

import json
import math
from collections.abc import Sequence
from functools import cached_property, partial, reduce

import numpy as np
from onnx import TensorProto

from logitd.core.arrays import Floats
from logitd.exports.onnx_graph import Graph, strings
from logitd.exports.translation import translate
from logitd.model.features.date import Unit
from logitd.model.frame import Plan
from logitd.model.model import Model
from logitd.schemas.params import DEFAULT_THRESHOLD
from logitd.tables.cells import missing_numbers

# The calendar repeats every 400 years, which are this many days. Day 0 was a Thursday.
CYCLE_DAYS, FIRST_WEEKDAY = 146_097, 3


def build_model(model: Model) -> bytes:
    types = {"categorical": TensorProto.STRING}
    graph = Graph({plan.name: types.get(plan.type, TensorProto.DOUBLE) for plan in model.plans})
    writer = _ScoreWriter(graph, [plan.name for plan in model.plans if plan.type == "categorical"])
    translate(model, writer)
    op, scores = graph.op, writer.scores(model.intercept)

    shifted = scores if model.decision_shift is None else op("Add", scores, model.decision_shift)
    if len(model.classes) == 2:
        probabilities = op("Sigmoid", op("Mul", scores, [-1.0, 1.0]))
        threshold = DEFAULT_THRESHOLD if model.threshold is None else model.threshold
        positive = op("GreaterOrEqual", op("Sigmoid", shifted), float(threshold))
        chosen = op("Cast", op("Squeeze", positive, [1]), to=TensorProto.INT64)
    else:
        probabilities = op("Softmax", scores, axis=1)
        chosen = op("ArgMax", shifted, axis=1, keepdims=0)
    unscored = op("IsNaN", op("Gather", probabilities, 0, axis=1))
    labels = op("Gather", strings([*model.classes, ""]), op("Where", unscored, -1, chosen))

    graph.output("label", labels, TensorProto.STRING)
    graph.output("probabilities", probabilities, TensorProto.DOUBLE, len(model.classes))
    return graph.serialize({"classes": json.dumps(model.classes)})


class _ScoreWriter:
    """Values are [n], and scores [n, k]."""

    def __init__(self, graph: Graph, categorical: list[str]) -> None:
        self._graph, self._op = graph, graph.op
        self._categorical = {name: at for at, name in enumerate(categorical)}
        self._terms: list[str] = []
        self._weights: list[Floats] = []
        self._looked_up: list[str] = []

    def scores(self, intercept: Floats) -> str:
        op, parts = self._op, list(self._looked_up)
        if self._terms:
            stacked = op("Reshape", op("Concat", *self._terms, axis=0), [len(self._terms), -1])
            parts.append(op("MatMul", op("Transpose", stacked), np.array(self._weights)))
        return op("Sum", *parts, intercept)

    def number(self, plan: Plan, fill: float | None) -> str:
        return self._op("Where", self._absent(plan), math.nan if fill is None else fill, plan.name)

    def missing(self, plan: Plan) -> str:
        return self._op("Cast", self._absent(plan), to=TensorProto.DOUBLE)

    def minus(self, value: str, origin: float) -> str:
        return self._op("Sub", value, origin)

    def product(self, values: Sequence[str]) -> str:
        return reduce(partial(self._op, "Mul"), values)

    def add_term(self, value: str, weights: Floats) -> None:
        self._terms.append(value)
        self._weights.append(weights)

    def add_levels(self, plan: Plan, positions: dict[str, int], table: Floats) -> None:
        op, row = self._op, self._categorical[plan.name]
        # Gather would be plainer, but ONNX Runtime 1.32 copies only the first text of a row.
        trimmed, lowered = (
            op("Reshape", op("Slice", texts, [row], [row + 1]), [-1]) for texts in self._texts
        )
        unseen = table.shape[1] - 1
        found = self._graph.look_up(lowered, _with_tabs(positions), unseen)
        if markers := dict.fromkeys(plan.spelling.na_values, 1):
            marked = self._graph.look_up(trimmed, _with_tabs(markers), 0)
            found = op("Where", op("Equal", marked, 1), positions[""], found)
        self._looked_up.append(op("Gather", table.T, found))

    def add_calendar(self, plan: Plan, unit: Unit, table: Floats) -> None:
        op = self._op
        hours = op("Floor", op("Div", self.number(plan, 0.0), 3600.0))
        counted = hours if unit == "hour" else op("Floor", op("Div", hours, 24.0))
        counted = op("Cast", counted, to=TensorProto.INT64)
        if unit == "month":
            index = self._month(counted)
        elif unit == "weekday":
            index = op("Mod", op("Add", counted, FIRST_WEEKDAY), 7)
        else:
            index = op("Mod", counted, 24)
        self._looked_up.append(op("Gather", table.T, op("Where", self._absent(plan), -1, index)))

    def _month(self, days: str) -> str:
        months = np.arange(CYCLE_DAYS).astype("datetime64[D]").astype("datetime64[M]").astype(int)
        month = self._op("Gather", (months % 12).astype(np.int8), self._op("Mod", days, CYCLE_DAYS))
        return self._op("Cast", month, to=TensorProto.INT64)

    def _absent(self, plan: Plan) -> str:
        absent = self._op("IsNaN", plan.name)
        for marker in sorted(missing_numbers(plan.spelling.na_values)):
            absent = self._op("Or", absent, self._op("Equal", plan.name, marker))
        return absent

    @cached_property
    def _texts(self) -> tuple[str, str]:
        """[categorical features, n]: the cells without outer spaces, and those in lower case."""
        op = self._op
        # If no text had a word, splitting would leave nothing at all, so one word is added.
        cells = op("Concat", strings(["word"]), *self._categorical, axis=0)
        trimmed = op("Reshape", op("StringSplit", cells, maxsplit=0), [-1])
        lowered = op(
            "StringNormalizer", trimmed, case_change_action="LOWER", is_case_sensitive=1, locale="C"
        )

        def by_feature(texts: str) -> str:
            given = op("Slice", texts, [1], [np.iinfo(np.int64).max])
            return op("Reshape", given, [len(self._categorical), -1])

        return by_feature(trimmed), by_feature(lowered)


def _with_tabs(numbers: dict[str, int]) -> dict[str, int]:
    """ONNX Runtime trims only spaces."""
    return {form: at for text, at in numbers.items() for form in (text, f"\t{text}", f"{text}\t")}
