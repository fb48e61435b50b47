"""The same model behind the servers that people build today, written as their guides suggest."""

import json
import os
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import onnxruntime
import pandas as pd
from fastapi import FastAPI
from pydantic import BaseModel
from skl2onnx import to_onnx
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

FOLDER_VARIABLE = "PEER_FOLDER"


class Rows(BaseModel):
    rows: list[dict[str, Any]]


def save_models(features: pd.DataFrame, target: pd.Series, folder: Path) -> None:
    encoder = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
    )
    pipeline = make_pipeline(encoder, LogisticRegression(max_iter=1_000)).fit(features, target)
    joblib.dump(pipeline, folder / "model.joblib")
    sample = features.astype(dict.fromkeys(features.select_dtypes("number"), np.float32))[:1]
    graph = to_onnx(pipeline, sample, options={"zipmap": False})
    (folder / "model.onnx").write_bytes(graph.SerializeToString())
    settings = {
        "name": "churn",
        "implementation": "mlserver_sklearn.SKLearnModel",
        "parameters": {"uri": "model.joblib", "content_type": "pd"},
    }
    (folder / "model-settings.json").write_text(json.dumps(settings))


def answer(probabilities: np.ndarray) -> dict[str, Any]:
    """Shaped as logitd's."""
    predictions = [
        {"label": "Yes" if yes >= 0.5 else "No", "probabilities": {"No": no, "Yes": yes}}
        for no, yes in probabilities.tolist()
    ]
    return {"predictions": predictions}


def pipeline_app() -> FastAPI:
    app, pipeline = FastAPI(), joblib.load(Path(os.environ[FOLDER_VARIABLE], "model.joblib"))

    @app.post("/predict")
    async def predict(body: Rows) -> dict[str, Any]:
        return answer(pipeline.predict_proba(pd.DataFrame(body.rows)))

    return app


def onnx_app() -> FastAPI:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(Path(os.environ[FOLDER_VARIABLE], "model.onnx"), options)
    types = {i.name: np.float32 if "float" in i.type else object for i in session.get_inputs()}
    app = FastAPI()

    @app.post("/predict")
    async def predict(body: Rows) -> dict[str, Any]:
        inputs = {
            name: np.array([row[name] for row in body.rows], kind).reshape(-1, 1)
            for name, kind in types.items()
        }
        return answer(session.run(["probabilities"], inputs)[0])

    return app


def tensors(frame: pd.DataFrame) -> dict[str, Any]:
    """The rows as MLServer takes them."""
    numeric = set(frame.select_dtypes("number"))
    inputs = [
        {"name": name, "shape": [len(frame), 1], "data": frame[name].tolist()}
        | (
            {"datatype": "FP64"}
            if name in numeric
            else {"datatype": "BYTES", "parameters": {"content_type": "str"}}
        )
        for name in frame
    ]
    return {"inputs": inputs, "outputs": [{"name": "predict_proba"}]}
