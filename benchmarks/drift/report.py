"""A drift report on a file of flights, from the file to the answer, beside Evidently's.

python -m benchmarks.drift.report PYTHON [ROWS]

PYTHON is that of an environment with Evidently 0.7 and the older pandas 2. Both compare the
same columns with 20,000 training rows by PSI. logitd also scores every row and takes the file over
HTTP. Neither's start-up is timed.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.support.harness import duration, machine, print_table, seconds
from benchmarks.support.workloads import flights
from logitd.client import Client
from tests.support.servers import running_server

NUMBERS = ["month", "day", "dep_time", "sched_dep_time", "dep_delay", "air_time", "distance"]
LEVELS = ["carrier", "origin", "dest"]
ROUNDS = 3
PEER = """
import json, sys, time
import pandas as pd
from evidently import DataDefinition, Dataset, Report
from evidently.presets import DataDriftPreset

training, current, numbers, levels, rounds = json.loads(sys.argv[1])
columns = DataDefinition(numerical_columns=numbers, categorical_columns=levels)
reference = Dataset.from_pandas(pd.read_csv(training)[numbers + levels], columns)
for _ in range(rounds):
    start = time.perf_counter()
    is_csv = current.endswith("csv")
    rows = pd.read_csv(current, engine="pyarrow") if is_csv else pd.read_parquet(current)
    report = Report([DataDriftPreset(method="psi")])
    report.run(Dataset.from_pandas(rows, columns), reference).dict()
    print(time.perf_counter() - start)
"""


def evidently(python: str, training: Path, current: Path) -> float:
    task = json.dumps([str(training), str(current), NUMBERS, LEVELS, ROUNDS])
    untracked = os.environ | {"DO_NOT_TRACK": "1"}
    output = subprocess.check_output([python, "-c", PEER, task], env=untracked)
    return statistics.median(map(float, output.split()))


def main(python: str, rows: str = "1000000") -> None:
    table, lines = flights().dropna(subset="arr_delay"), []
    table = table[NUMBERS + LEVELS].assign(late=table["arr_delay"] > 15)
    current = table.drop(columns="late").sample(int(rows), replace=True, random_state=1)
    with tempfile.TemporaryDirectory() as folder, running_server(Path(folder)) as server:
        training, csv, parquet = (Path(folder, name) for name in ("t.csv", "c.csv", "c.parquet"))
        table.sample(20_000, random_state=0).to_csv(training, index=False)
        current.to_csv(csv, index=False)
        current.to_parquet(parquet, index=False)
        with Client(server.url) as client:
            model = client.train(training, target="late")
            for file in (csv, parquet):
                assert len(client.drift(model, file).items) == len(NUMBERS + LEVELS)
                times = [seconds(lambda f=file: client.drift(model, f)) for _ in range(ROUNDS)]
                ours, theirs = statistics.median(times), evidently(python, training, file)
                lines.append(
                    [file.suffix, duration(ours), duration(theirs), f"{theirs / ours:.1f}"]
                )
    print(machine(), end="\n\n")
    print_table([f"{int(rows):,} rows", "logitd", "Evidently", "Times as fast"], lines)


if __name__ == "__main__":
    main(*sys.argv[1:])
