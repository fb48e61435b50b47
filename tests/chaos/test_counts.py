from tests.chaos import counts
from tests.chaos.service import running_service

DEADLINES = {"lease_seconds": 2, "database_timeout_seconds": 0.5, "count_seconds": 0.2}


def test_counts_outlast_an_outage_and_sigterm_and_most_outlast_a_kill(tmp_path, postgres, s3):
    with running_service(tmp_path, postgres, s3, servers=1, workers=0, **DEADLINES) as service:
        counts.outlast_outage(service, service.database_proxy.stalled, seconds=1)
        counts.outlast_sigterm(service)
        counts.seconds_lost_at_kill(service, seconds=0)
