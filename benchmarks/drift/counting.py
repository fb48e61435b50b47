"""What counting costs: a server's throughput with `monitor` true, against that with it false.

python -m benchmarks.drift.counting [ROUNDS]

The server has one core and wrk another, so the work that it puts off, and its writes to the
database, take from its throughput too. Needs wrk.
"""

import os
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import psutil

from benchmarks.support.harness import machine, print_table, seconds
from benchmarks.support.serving_load import KEY, Call, churn_table
from logitd.model.prediction.predictor import FEW_ROWS
from tests.support.servers import Server, running_server

SERVER_CORE, *_, LOAD_CORE = sorted(os.sched_getaffinity(0))
FILE_CELLS = 4_000_000
MOST_JSON_CELLS = 30_000  # With more, too few requests end in a second to tell a twentieth.


def numbers_table(rows: int, columns: int = 30) -> pd.DataFrame:
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(rows, columns)).round(3)).add_prefix("x")
    return table.assign(churn=random.logistic(size=rows) < table["x0"])


def requests(
    server: Server, name: str, table: pd.DataFrame, folder: Path
) -> Iterator[tuple[str, Callable[[str], float]]]:
    """Each gives its rate for a value of `monitor`."""
    url, rows = f"{server.url}/models/{name}/predict", table.to_dict("records")

    def by_query(monitor: str) -> float:
        return Call(f"{url}?{urlencode(rows[0])}&_monitor={monitor}").rate(LOAD_CORE, 1, folder)

    def by_json(count: int, monitor: str) -> float:
        return Call(f"{url}?monitor={monitor}", {"rows": rows[:count]}).rate(LOAD_CORE, 1, folder)

    def by_file(monitor: str) -> float:
        request = {"params": {"monitor": monitor}, "files": {"file": file}}
        return 1 / seconds(lambda: server.http.post(url, **request).raise_for_status())

    file = table.to_csv(index=False).encode()
    copies = FILE_CELLS // table.size
    file += file.partition(b"\n")[2] * (copies - 1)
    yield "One row in a query", by_query
    for count in (1, 10, FEW_ROWS, 100, 1_000):
        if count * len(table.columns) <= MOST_JSON_CELLS:
            yield f"{count:,} in JSON", partial(by_json, count)
    yield f"{copies * len(table):,} in CSV", by_file


def main(rounds: int = 3) -> None:
    tables = {"churn": churn_table(5_000), "numbers": numbers_table(5_000)}
    tables["wide"], lines = numbers_table(2_000, 300), []
    with (
        tempfile.TemporaryDirectory() as folder,
        running_server(Path(folder), api_key=KEY, count_seconds=1) as server,
    ):
        for name, table in tables.items():
            server.train(table.to_csv(index=False), target="churn", name=name)
        for process in (psutil.Process(server.pid), *server.descendants()):
            for thread in process.threads():
                os.sched_setaffinity(thread.id, [SERVER_CORE])
        for name, table in tables.items():
            for request, rate in requests(server, name, table.drop(columns="churn"), Path(folder)):
                pairs = [(rate("false"), rate("true")) for _ in range(rounds)]
                off, on = map(statistics.median, zip(*pairs, strict=True))
                # Within a pair, the machine's own speed has had least time to change.
                cost = statistics.median(1 - counted / plain for plain, counted in pairs)
                lines.append([name, request, f"{off:,.1f}", f"{on:,.1f}", f"{cost:.1%}"])
    print(machine(), end="\n\n")
    print_table(["Model", "Rows", "Requests a second", "Counted", "Cost"], lines)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
