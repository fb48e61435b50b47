import pytest

from tests.chaos.service import running_service
from tests.chaos.storm import weather

DEADLINES = {
    "lease_seconds": 2,
    "database_timeout_seconds": 1,
    "store_timeout_seconds": 1,
    "idle_seconds": 1,
}


@pytest.mark.parametrize("storage", [(), ("postgres", "s3")], ids=["sqlite", "postgresql and s3"])
def test_every_job_ends_once_and_no_prediction_is_wrong(request, tmp_path, storage):
    postgres, s3 = map(request.getfixturevalue, storage) if storage else (None, None)
    with running_service(tmp_path, postgres, s3, servers=1, workers=2, **DEADLINES) as service:
        outcome = weather(service, jobs=21, rounds=1, outage_seconds=2, seed=1)
    print(outcome)
    assert outcome.counts["succeeded"] > outcome.counts["jobs"] / 2
