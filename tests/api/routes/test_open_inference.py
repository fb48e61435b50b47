"""The Open Inference Protocol, through NVIDIA's client."""

import numpy as np
import pytest
from tritonclient.http import InferenceServerClient, InferInput, InferRequestedOutput
from tritonclient.utils import InferenceServerException

from tests.api.tables import CUSTOMER, customers, ok, refused


@pytest.fixture
def triton(server):
    with InferenceServerClient(server.url.removeprefix("http://")) as client:
        yield client


def tensors(metadata, rows, binary):
    inputs = []
    for spec in metadata["inputs"]:
        kind = float if spec["datatype"] == "FP64" else str
        cells = np.array([[kind(row[spec["name"]])] for row in rows], {str: object}.get(kind, kind))
        tensor = InferInput(spec["name"], cells.shape, spec["datatype"])
        inputs.append(tensor.set_data_from_numpy(cells, binary_data=binary))
    return inputs


def test_health_and_metadata(triton, churn):
    assert triton.is_server_live()
    assert triton.is_server_ready()
    assert triton.is_model_ready(churn)
    assert triton.is_model_ready(churn, "1")
    assert not triton.is_model_ready(churn, "2")
    assert triton.get_server_metadata()["name"] == "logitd"
    metadata = triton.get_model_metadata(churn)
    assert (metadata["name"], metadata["versions"]) == (churn, ["1"])
    assert [each["name"] for each in metadata["inputs"]] == list(CUSTOMER)
    with pytest.raises(InferenceServerException, match="There is no model"):
        triton.get_model_metadata("absent")


@pytest.mark.parametrize(("binary", "repeats"), [(True, 1), (False, 1), (True, 2_000)])
def test_inference_equals_predict(triton, http, churn, binary, repeats):
    rows = customers(10, seed=2)
    expected = (
        ok(http.post("/predict", json={"model": churn, "rows": rows}))["predictions"] * repeats
    )
    inputs = tensors(triton.get_model_metadata(churn), rows * repeats, binary)
    result = triton.infer(churn, inputs, model_version="1", request_id="42")
    assert result.get_response().items() >= {"id": "42", "model_version": "1"}.items()
    assert result.as_numpy("predict").ravel().tolist() == [row["label"] for row in expected]
    assert result.as_numpy("predict_proba").tolist() == [
        [row["probabilities"]["no"], row["probabilities"]["yes"]] for row in expected
    ]


def test_each_row_has_its_warnings(triton, churn):
    rows = [CUSTOMER, CUSTOMER | {"plan": "gold", "age": 500}]
    result = triton.infer(churn, tensors(triton.get_model_metadata(churn), rows, binary=True))
    expected = [[""], ["out_of_range: age; unseen_level: plan"]]
    assert result.as_numpy("warnings").tolist() == expected


def test_only_the_outputs_asked_for_come_back(triton, churn):
    inputs = tensors(triton.get_model_metadata(churn), [CUSTOMER | {"age": "nan"}], binary=True)
    result = triton.infer(churn, inputs, outputs=[InferRequestedOutput("predict")])
    assert [output["name"] for output in result.get_response()["outputs"]] == ["predict"]


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"shape": [1, 2], "data": [1, 2]}, "invalid_parameter"),
        ({"data": [1, 2]}, "invalid_parameter"),
        ({"shape": [2], "data": [1, 2]}, "invalid_parameter"),
        ({"data": None}, "invalid_parameter"),
        ({"name": "plan"}, "invalid_parameter"),
        ({"datatype": "FP128"}, "invalid_parameter"),
        ({"name": "years"}, "missing_feature"),
        ({"data": ["old"]}, "invalid_cell"),
    ],
)
def test_a_bad_tensor_is_refused_in_the_protocols_shape(http, churn, change, code):
    first, *others = [
        {"name": name, "datatype": "BYTES", "shape": [1], "data": [cell]}
        for name, cell in CUSTOMER.items()
    ]
    response = http.post(f"/v2/models/{churn}/infer", json={"inputs": [first | change, *others]})
    assert refused(response, 422, code) == response.json()["error"]
