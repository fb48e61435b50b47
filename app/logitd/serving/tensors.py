"""The Open Inference Protocol: one tensor a feature in, labels and probabilities out."""

import math
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import msgspec
import numpy as np

from logitd.errors import Refusal
from logitd.model.drift.tally import Tally
from logitd.schemas.limits import Limits
from logitd.schemas.predictions import PredictOptions
from logitd.schemas.tensors import InferenceRequest, InputTensor, ModelMetadata, TensorMetadata
from logitd.serving.checks import check_nesting, check_row_count, count_brackets, decoded, validate
from logitd.serving.served import ServedModel
from logitd.serving.wording import shown

_OBJECT = msgspec.json.Decoder(dict[str, Any])


def model_metadata(served: ServedModel, versions: list[int]) -> ModelMetadata:
    inputs = [
        TensorMetadata(
            name=spec.name, datatype="FP64" if spec.type == "numeric" else "BYTES", shape=[-1, 1]
        )
        for spec in served.model.specs
    ]
    outputs = [
        TensorMetadata(name="predict", datatype="BYTES", shape=[-1, 1]),
        TensorMetadata(
            name="predict_proba", datatype="FP64", shape=[-1, len(served.model.classes)]
        ),
        TensorMetadata(name="warnings", datatype="BYTES", shape=[-1, 1]),
    ]
    if served.model.scorecard:
        outputs.append(TensorMetadata(name="points", datatype="INT64", shape=[-1, 1]))
    return ModelMetadata(
        name=served.name or served.id,
        versions=[str(version) for version in versions],
        inputs=inputs,
        outputs=outputs,
    )


@dataclass(frozen=True)
class Tensors:
    json_size: int | None
    """Where the JSON ends when binary tensors follow, as Triton's clients send them."""
    limits: Limits
    body: bytes
    model = None

    def is_quick(self, served: ServedModel) -> bool:
        # A value takes a comma, or a binary byte at least.
        text = self.body[: self.json_size]
        most_values = text.count(b",") + len(self.body) - len(text)
        return served.is_quick(len(self.body), most_values // len(served.inputs))

    def answer(self, served: ServedModel, tally: Tally) -> bytes:
        text = self.body[: self.json_size]
        check_nesting(text, count_brackets(text), self.limits)
        request = validate(InferenceRequest, decoded(_OBJECT.decode, text))
        binary = memoryview(self.body)[len(text) :]
        columns = _columns(request.inputs, binary, self.limits)
        return _response(served, request, columns, tally if _is_monitored(request) else None)


def _is_monitored(request: InferenceRequest) -> bool:
    given = (request.parameters or {}).get("monitor")
    return given is None or validate(PredictOptions, {"monitor": given}).monitor


def _response(
    served: ServedModel,
    request: InferenceRequest,
    columns: dict[str, list[Any]],
    tally: Tally | None,
) -> bytes:
    asked = dict.fromkeys(output.name for output in request.outputs or ())
    if "points" in asked and not served.model.scorecard:  # Before the rows are counted.
        raise Refusal("invalid_parameter", "Only a model with a scorecard has the output 'points'.")
    labels, probabilities, warnings, points = served.predictor.by_column(columns, tally)
    outputs = {
        "predict": {"datatype": "BYTES", "shape": [len(labels), 1], "data": labels},
        "predict_proba": {
            "datatype": "FP64",
            "shape": probabilities.shape,
            "data": probabilities.ravel().tolist(),
        },
        "warnings": {"datatype": "BYTES", "shape": [len(labels), 1], "data": warnings},
    }
    if points is not None:
        outputs["points"] = {
            "datatype": "INT64",
            "shape": [len(labels), 1],
            "data": points.tolist(),
        }
    answer = {
        "id": uuid4().hex if request.id is None else request.id,
        "model_name": served.name or served.id,
        "parameters": {"model": served.id},
        "outputs": [{"name": name} | outputs[name] for name in asked or outputs],
    }
    if served.version is not None:
        answer["model_version"] = str(served.version)
    return msgspec.json.encode(answer)


def _columns(inputs: list[InputTensor], binary: memoryview, limits: Limits) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {}
    for tensor in inputs:
        if tensor.name in columns:
            raise _bad(tensor, "is given more than once")
        if not tensor.shape or tensor.shape[1:] not in ([], [1]):
            raise _bad(tensor, "must be shaped [n] or [n, 1]: send one tensor for each feature")
        if tensor.shape[0] != inputs[0].shape[0]:
            raise _bad(tensor, f"must have as many rows as {shown(inputs[0].name)}")
        check_row_count(tensor.shape[0], limits)
        if tensor.data is None:
            cells, binary = _binary_cells(tensor, binary)
        else:
            cells = [_unnested(cell) for cell in tensor.data]
        if len(cells) != tensor.shape[0]:
            raise _bad(tensor, f"has {len(cells):,} values, which does not match its shape")
        columns[tensor.name] = cells
    return columns


def _unnested(cell: Any) -> Any:
    return cell[0] if isinstance(cell, list) and len(cell) == 1 else cell


def _binary_cells(tensor: InputTensor, binary: memoryview) -> tuple[list[Any], memoryview]:
    size = (tensor.parameters or {}).get("binary_data_size")
    if not isinstance(size, int) or not 0 <= size <= len(binary):
        raise _bad(tensor, "needs `data`, or a `binary_data_size` that the body holds")
    try:
        if tensor.datatype == "BYTES":
            return _strings(binary[:size]), binary[size:]
        dtype = np.dtype(tensor.datatype.lower().replace("fp", "float")).newbyteorder("<")
        numbers = np.frombuffer(binary[:size], dtype).tolist()
    except ValueError:
        raise _bad(tensor, f"does not hold binary {tensor.datatype} values") from None
    # Binary numbers have no null, so NaN is how they say missing.
    return [None if math.isnan(number) else number for number in numbers], binary[size:]


def _strings(binary: memoryview) -> list[str]:
    """Each is its length in four bytes, then that much UTF-8."""
    strings = []
    while binary:
        end = 4 + int.from_bytes(binary[:4], "little")
        if end > len(binary):
            raise ValueError("a string runs past its tensor")
        strings.append(str(binary[4:end], "utf-8"))
        binary = binary[end:]
    return strings


def _bad(tensor: InputTensor, fault: str) -> Refusal:
    return Refusal("invalid_parameter", f"Input {shown(tensor.name)} {fault}.", column=tensor.name)
