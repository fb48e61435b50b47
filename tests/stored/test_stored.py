"""Data folders that were recorded earlier open whole in this version."""

import json
import shutil
from pathlib import Path

import httpx
import pytest

from tests.stored.make import KEY

FOLDERS = sorted(path.parent for path in Path(__file__).parent.glob("*/answers.json"))


def assert_holds(now, then, where):
    """An answer may gain fields and reword its sentences, but keeps all else."""
    if isinstance(then, dict):
        for key in then.keys() - {"detail"}:
            assert_holds(now[key], then[key], f"{where} {key}")
    elif isinstance(then, list):
        for index, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, f"{where} {index}")
    elif isinstance(then, float):
        # Another processor may round the last bit of a probability differently.
        assert now == pytest.approx(then, rel=1e-12), where
    else:
        assert now == then, where


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_recorded_folder_gives_its_answers_and_runs_its_queued_job(
    folder, start_server, tmp_path
):
    recorded = json.loads((folder / "answers.json").read_text())
    data_dir = shutil.copytree(folder / "data", tmp_path / "data")
    server = start_server("--workers", "0", data_dir=data_dir, api_key=KEY)
    for path, answer in recorded["answers"].items():
        assert_holds(server.http.get(path).json(), answer, path)
    # Lists hand summaries on as they are stored, so a new field of theirs needs a migration.
    for item in server.http.get("/models").json()["items"]:
        assert item == server.http.get(f"/models/{item['id']}").json()
    assert "billing" in server.cli("keys", "list").stdout

    keyless = start_server(data_dir=data_dir)
    assert httpx.get(f"{keyless.url}/models", trust_env=False).status_code == 401
    job = server.http.get(f"/jobs/{recorded['queued']}", headers={"Prefer": "wait=100"}).json()
    assert server.http.get(f"/models/{job['model']}").json()["version"] == 3
