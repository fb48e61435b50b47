"""The ONNX export, run in ONNX Runtime and held to the predictor's answers."""

import numpy as np
import onnx
import pytest

from logitd.errors import Refusal
from logitd.exports.onnx import export_onnx
from tests.exports.scoring import (
    SPELLINGS,
    TERMS,
    awkward_model,
    awkward_rows,
    logarithms,
    ordinal_model,
    predicted,
    respelled,
    run_onnx,
)
from tests.model.building import encoder_of, mixed_model, model_of, spec

# What `make oldest` has run in ONNX Runtime 1.17, by type. Run it again before adding one: that
# version lacks many operators in double precision, and fuses some pairs into one that it lacks.
RUN_IN_OLDEST = {
    "BOOL": "And Cast Not Or Squeeze",
    "DOUBLE": "Add ArgMax Cast Concat Div Equal Floor Gather Gemm Greater GreaterOrEqual Identity "
    "IsNaN LabelEncoder Log Mul Reshape Sigmoid Softmax Sub Sum Unsqueeze Where",
    "INT64": "Add Equal Gather Mod Mul ReduceSum Sub Where",
    "INT8": "Cast Gather",
    "STRING": "Cast Concat Gather Identity LabelEncoder RegexFullMatch Reshape Slice "
    "StringConcat StringNormalizer StringSplit Where",
}


def operators(model):
    """Each with the type of its first input, or for a choice of what it chooses."""
    graph = onnx.shape_inference.infer_shapes(onnx.load_from_string(export_onnx(model))).graph
    types = {v.name: v.type.tensor_type.elem_type for v in (*graph.input, *graph.value_info)}
    types |= {constant.name: constant.data_type for constant in graph.initializer}
    for node in graph.node:
        yield (
            onnx.TensorProto.DataType.Name(types[node.input[node.op_type == "Where"]]),
            node.op_type,
        )


def assert_agrees(model, columns):
    onnx.checker.check_model(export_onnx(model), full_check=True)
    expected_labels, expected = predicted(model, columns)
    for optimized in (True, False):
        labels, probabilities = run_onnx(model, columns, optimized)
        assert labels == expected_labels
        np.testing.assert_allclose(probabilities, expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("params", [{}, {"penalty": "none", "degree": 3}, *TERMS])
def test_it_agrees_with_the_predictor(classes, params):
    assert_agrees(awkward_model(classes, params), awkward_rows())


@pytest.mark.parametrize("kind", SPELLINGS)
def test_other_spellings_of_a_level_score_as_in_a_prediction(kind):
    assert_agrees(*respelled(kind))


def test_ordered_classes_agree_with_the_predictor():
    assert_agrees(ordinal_model(), awkward_rows())
    assert all(name in RUN_IN_OLDEST[kind].split() for kind, name in operators(ordinal_model()))


def test_labels_follow_the_threshold_and_the_class_weights():
    assert_agrees(awkward_model(threshold=0.3, decision_shift=np.array([0.7])), awkward_rows())
    assert_agrees(awkward_model(3, decision_shift=np.array([0.0, 2.0, -1.0])), awkward_rows())


def test_one_row_with_nothing_in_it_and_no_row_at_all():
    model = awkward_model()
    assert_agrees(model, {spec.name: [None] for spec in model.specs})
    labels, probabilities = run_onnx(model, {spec.name: [] for spec in model.specs})
    assert (labels, probabilities.shape) == ([], (0, 2))


@pytest.mark.parametrize(("kind", "cells"), [("numeric", [1.0, 4.0]), ("categorical", ["a", "b"])])
def test_features_of_one_kind_named_like_the_graphs_own_values(kind, cells):
    columns = dict.fromkeys(["label", "probabilities", "v0", "v3"], cells)
    assert_agrees(model_of(encoder_of(columns, [spec(name, kind) for name in columns])), columns)


def test_an_offset_is_added_and_a_row_without_one_has_no_prediction():
    model = awkward_model(offset=spec("exposure", "numeric"))
    assert_agrees(model, awkward_rows() | {"exposure": np.linspace(-3, 3, 200).tolist()})
    labels, probabilities = run_onnx(model, awkward_rows() | {"exposure": [None] * 200})
    assert set(labels) == {""}
    assert np.isnan(probabilities).all()


def test_a_row_outside_a_logarithms_domain_has_no_prediction():
    model, columns = logarithms()
    assert_agrees(model, {name: cells[:3] for name, cells in columns.items()})
    assert run_onnx(model, columns)[0][3:] == ["", ""]


def test_the_graph_keeps_to_what_the_oldest_runtime_loads():
    binary = awkward_model(2, {"degree": 2}, decision_shift=np.ones(1))
    models = binary, awkward_model(3), awkward_model(2, TERMS[0]), logarithms()[0]
    used = {operator for model in models for operator in operators(model)}
    assert used <= {(kind, name) for kind, names in RUN_IN_OLDEST.items() for name in names.split()}
    file = onnx.load_from_string(export_onnx(binary))
    assert (file.ir_version, [opset.version for opset in file.opset_import]) == (9, [20, 4])


def test_a_text_feature_is_refused_by_name():
    with pytest.raises(Refusal, match="'note' is a text feature") as refused:
        export_onnx(mixed_model())
    assert (refused.value.code, refused.value.column) == ("not_exportable", "note")
