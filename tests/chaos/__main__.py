"""The long form, with the default deadlines: `python -m tests.chaos [SEED]`.

Unlike the short one it asserts on times, so it needs a quiet machine.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from tests.chaos import counts
from tests.chaos.service import running_service
from tests.chaos.storm import weather
from tests.support.postgres import find_binaries, running_postgres
from tests.support.s3 import running_s3

REQUEST_SECONDS = 15
CHANGE_SECONDS = 1
COUNT_SECONDS = 15
# Past the limit on a request, so that one which merely waited for the end would show.
OUTAGE_SECONDS = 24

seed = int(sys.argv[1]) if len(sys.argv) > 1 else 0
binaries = find_binaries() or sys.exit("This needs PostgreSQL: `apt install postgresql`.")
weed = shutil.which("weed") or sys.exit("This needs SeaweedFS's `weed`, which conda-forge has.")
with (
    tempfile.TemporaryDirectory() as folder,
    tempfile.TemporaryDirectory() as objects,
    running_postgres(binaries) as postgres,
    running_s3(weed, Path(objects)) as s3,
    running_service(
        Path(folder), postgres, s3, servers=2, workers=3, lease_seconds=2, idle_seconds=5
    ) as service,
):
    outcome = weather(
        service, jobs=500, updates=3000, rounds=6, outage_seconds=OUTAGE_SECONDS, seed=seed
    )
    outages = (postgres.away, postgres.frozen, service.database_proxy.stalled)
    latest_counts = max(counts.outlast_outage(service, each, OUTAGE_SECONDS) for each in outages)
    counts.outlast_sigterm(service)
    lost_counts = counts.seconds_lost_at_kill(service, COUNT_SECONDS + 4)
for what, count in outcome.counts.items():
    print(f"{count:8,}  {what}")
print(f"{outcome.slowest_request:8.2f}  seconds for the slowest request")
print(f"{outcome.latest_change:8.2f}  seconds until the latest key or alias arrived")
print(f"{latest_counts:8.2f}  seconds until the latest counts arrived after an outage")
print(f"{lost_counts:8.2f}  seconds of counts lost at a kill")
assert max(latest_counts, lost_counts) <= COUNT_SECONDS
assert outcome.slowest_request <= REQUEST_SECONDS
assert outcome.latest_change <= CHANGE_SECONDS
