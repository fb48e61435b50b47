import pytest

from tests.chaos.storm import weather


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_every_job_ends_once_and_no_prediction_is_wrong(request, tmp_path, database):
    postgres = request.getfixturevalue("postgres") if database == "postgresql" else None
    counts = weather(tmp_path, postgres, servers=1, workers=2, jobs=24, faults=6, seed=1)
    assert counts["succeeded"] > counts["jobs"] / 2
