"""The long form: `python -m tests.chaos [SEED]`."""

import sys
import tempfile
from pathlib import Path

from tests.chaos.storm import weather
from tests.support.postgres import find_binaries, running_postgres

seed = int(sys.argv[1]) if len(sys.argv) > 1 else 0
binaries = find_binaries() or sys.exit("This needs PostgreSQL: `apt install postgresql`.")
with tempfile.TemporaryDirectory() as folder, running_postgres(binaries) as postgres:
    counts = weather(Path(folder), postgres, servers=2, workers=3, jobs=500, faults=60, seed=seed)
for what, count in counts.items():
    print(f"{count:8,}  {what}")
