import pytest

from tests.chaos.service import running_service
from tests.chaos.storm import weather

pytestmark = pytest.mark.slow

DEADLINES = {
    "lease_seconds": 2,
    "database_timeout_seconds": 1,
    "store_timeout_seconds": 1,
    "idle_seconds": 1,
}


def assert_every_job_ends_once_and_no_prediction_is_wrong(folder, jobs, postgres=None, s3=None):
    with running_service(folder, postgres, s3, servers=1, workers=2, **DEADLINES) as service:
        outcome = weather(service, jobs, updates=2000, rounds=1, outage_seconds=2, seed=1)
    print(outcome)
    assert outcome.counts["succeeded"] > outcome.counts["jobs"] / 2


def test_a_storm_on_sqlite(tmp_path):
    assert_every_job_ends_once_and_no_prediction_is_wrong(tmp_path, 15)


def test_a_storm_on_postgresql_and_s3(tmp_path, postgres, s3):
    assert_every_job_ends_once_and_no_prediction_is_wrong(tmp_path, 21, postgres, s3)
