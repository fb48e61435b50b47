"""The client that openapi-python-client makes."""

import json
import pkgutil
import sys
from importlib import import_module
from io import BytesIO

from generated import Client, api, models
from generated.api.exports import export_model
from generated.api.models import get_model
from generated.api.predict import predict_rows
from generated.api.train import train
from generated.types import File

ROWS = [{"hours": at / 2, "passed": ["no", "yes"][at % 5 + at // 8 > 3]} for at in range(30)]
CSV = "hours,passed\n" + "".join(f"{row['hours']},{row['passed']}\n" for row in ROWS)

for module in pkgutil.walk_packages(api.__path__, "generated.api."):
    import_module(module.name)

with Client(sys.argv[1], raise_on_unexpected_status=True, timeout=120) as client:
    rows = [models.TrainBodyRowsType0Item.from_dict(row) for row in ROWS]
    for body in (
        models.TrainBody(rows=rows, target="passed"),
        models.TrainForm(file=File(BytesIO(CSV.encode()), "exam.csv"), target="passed"),
    ):
        job = train.sync(client=client, body=body, prefer="wait=100")
        assert isinstance(job, models.Job), job
        assert get_model.sync(job.model, client=client).classes == ["no", "yes"]
    asked = models.PredictRequest.from_dict({"model": job.model, "rows": [{"hours": 14}]})
    assert predict_rows.sync(client=client, body=asked).predictions[0].label == "yes"
    exports = {
        kind.value: export_model.sync(job.model, client=client, format_=kind).payload.read()
        for kind in models.ExportModelFormat
    }
    assert b"SELECT" in exports["sql"]
    assert b"logitd" in exports["onnx"]
    assert "report" in json.loads(exports["json"])
