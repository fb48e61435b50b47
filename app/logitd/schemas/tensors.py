"""The objects of the Open Inference Protocol, as its REST form names them."""

from typing import Any, Literal

from pydantic import BaseModel, Field, NonNegativeInt

Datatype = Literal[
    "BOOL",
    "UINT8",
    "UINT16",
    "UINT32",
    "UINT64",
    "INT8",
    "INT16",
    "INT32",
    "INT64",
    "FP16",
    "FP32",
    "FP64",
    "BYTES",
]


class TensorMetadata(BaseModel):
    name: str
    datatype: Datatype
    shape: list[int]


class InputTensor(BaseModel):
    name: str = Field(description="A feature.")
    datatype: Datatype
    shape: list[NonNegativeInt] = Field(description="`[n]` or `[n, 1]`.")
    data: list[Any] | None = Field(None, description="Left out when it follows in binary.")
    parameters: dict[str, Any] | None = None


class RequestedOutput(BaseModel):
    name: Literal["predict", "predict_proba", "warnings", "points"]


class InferenceRequest(BaseModel):
    id: str | None = Field(None, description="Returned in the answer.")
    inputs: list[InputTensor] = Field(description="One tensor a feature.")
    outputs: list[RequestedOutput] | None = Field(None, description="Default: all.")
    parameters: dict[str, Any] | None = None


class OutputTensor(TensorMetadata):
    data: list[str] | list[float]


class InferenceResponse(BaseModel):
    id: str
    model_name: str
    model_version: str | None = None
    parameters: dict[str, str] = Field(description="`model`: the id of the model that answered.")
    outputs: list[OutputTensor]


class ModelMetadata(BaseModel):
    name: str
    versions: list[str]
    platform: str = "logitd"
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class ServerMetadata(BaseModel):
    name: str = "logitd"
    version: str
    extensions: list[str] = []


class ModelReady(BaseModel):
    name: str
    ready: bool = True


class ServerHealth(BaseModel):
    live: bool = True
    ready: bool | None = None
