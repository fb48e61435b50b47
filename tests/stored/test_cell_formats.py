"""A model reads cells as it did in training, though a new upload of them is read otherwise.

`cells/` holds a table, and what version 0.1.0 made of it: the stored dataset, the JSON export of a
model with `version` as categorical, and that model's probability for each row.
"""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

from logitd.exports.document import import_document
from logitd.model.prediction.files import score_file
from logitd.schemas.datasets import ReadOptions
from logitd.schemas.limits import Limits
from logitd.schemas.params import TrainParams
from logitd.schemas.predictions import PredictOptions
from logitd.tables.storage.table import open_table
from logitd.training.monitor import Monitor
from logitd.training.pipeline import train
from tests.exports.scoring import predicted, run_onnx, run_sqlite

FOLDER = Path(__file__).with_name("cells")
TABLE = FOLDER / "table.csv"
RECORDED = json.loads((FOLDER / "probabilities.json").read_text())


def columns_of(path):
    names, *rows = csv.reader(path.read_text().splitlines())
    return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))


@pytest.fixture(scope="module")
def model():
    return import_document((FOLDER / "model.json").read_bytes(), Limits())[0]


def test_requests_and_files_get_the_recorded_answers(model, tmp_path):
    assert predicted(model, columns_of(TABLE))[1][:, 1] == pytest.approx(RECORDED, rel=1e-12)
    usual = {"read": ReadOptions(), "options": PredictOptions(), "limits": Limits()}
    score_file(model, TABLE, tmp_path / "scored", format="csv", keep=(), **usual)
    scored = np.array(columns_of(tmp_path / "scored")["probability_1"], float)
    assert scored == pytest.approx(RECORDED, rel=1e-12)


def test_exports_give_the_recorded_answers(model):
    typed = columns_of(TABLE)
    # Exports take numbers, which are here what 0.1.0 took the cells for.
    typed["choices"] = [float(cell.replace(",", ".")) for cell in typed["choices"]]
    typed["month"] = [f"{cell}-01T00:00:00Z" for cell in typed["month"]]
    typed |= {
        name: list(map(float, typed[name])) for name in ("ratio", "diagnosis", "user_id", "age")
    }
    assert [row[2] for row in run_sqlite(model, typed)[1]] == pytest.approx(RECORDED, rel=1e-9)
    assert run_onnx(model, typed)[1][:, 1] == pytest.approx(RECORDED, rel=1e-9)


def test_the_stored_dataset_trains_the_same_model(tmp_path):
    params = TrainParams(target="y", types={"version": "categorical"})
    trained = train(open_table(FOLDER / "dataset"), params, Limits(), Monitor(), tmp_path)
    assert predicted(trained.model, columns_of(TABLE))[1][:, 1] == pytest.approx(RECORDED, abs=1e-5)


def test_a_file_that_is_not_unicode_is_read_by_the_code_page_of_that_time(model, tmp_path):
    header, *rows = TABLE.read_text().splitlines()
    lines = [f"{header},town", *(f"{row},Москва" for row in rows)]
    (source := tmp_path / "table.csv").write_bytes("\n".join(lines).encode("cp1251"))
    usual = {"read": ReadOptions(), "options": PredictOptions(), "limits": Limits()}
    score_file(model, source, tmp_path / "scored", format="csv", keep=["town"], **usual)
    assert set(columns_of(tmp_path / "scored")["town"]) == {"Ìîñêâà"}
