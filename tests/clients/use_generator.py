"""The client that openapi-generator makes."""

import json
import sys

import openapi_client as api

ROWS = [{"hours": at / 2, "passed": ["no", "yes"][at % 5 + at // 8 > 3]} for at in range(30)]

with api.ApiClient(api.Configuration(host=sys.argv[1])) as client:
    job = api.TrainApi(client).train(api.TrainBody(rows=ROWS, target="passed"), prefer="wait=100")
    assert api.ModelsApi(client).get_model(job.model).classes == ["no", "yes"]
    asked = api.PredictRequest(model=job.model, rows=[{"hours": 14}])
    assert api.PredictApi(client).predict_rows(asked).predictions[0].label == "yes"
    export = api.ExportsApi(client).export_model
    assert b"SELECT" in export(job.model, format="sql")
    assert b"logitd" in export(job.model, format="onnx")
    assert "report" in json.loads(export(job.model))
