"""Predictions a second beside the peers, latency during a fit, start-up and idle memory.

Each server has one core and wrk another. logitd runs as `logitd serve` does by default, with a
key. Needs wrk. MLServer pins old libraries, so it joins from an environment of its own, given by
`--mlserver PATH/bin/mlserver`.
"""

import argparse
import asyncio
import io
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import psutil

from benchmarks.support import serving_peers
from benchmarks.support.harness import duration, machine, print_table, seconds
from benchmarks.support.serving_load import HEADERS, KEY, Call, churn_table, steady_latencies
from tests.support.waiting import free_port

SERVER_CORE, *_, LOAD_CORE = sorted(os.sched_getaffinity(0))
PINNED = ["taskset", "-c", str(SERVER_CORE)]
LOGITD = str(Path(sys.executable).with_name("logitd"))
WAIT = {"Prefer": "wait=120"}
ROUNDS, ROUND_SECONDS = 3, 2
ONNX, OURS = "FastAPI, ONNX Runtime", "logitd, POST"


@contextmanager
def serving(
    command: list[str], port: int, probe: str, folder: Path, **env: object
) -> Iterator[tuple[httpx.Client, psutil.Process]]:
    """A server whose log goes to a file, once it answers `probe`."""
    variables = os.environ | {name: str(value) for name, value in env.items()}
    headers = {"Authorization": HEADERS["Authorization"]}
    with ExitStack() as stack:
        http = httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=180)
        stack.enter_context(http)
        log = stack.enter_context((folder / f"{port}.log").open("w"))
        process = subprocess.Popen(command, env=variables, cwd=folder, stdout=log, stderr=log)
        stack.enter_context(process)
        stack.callback(process.terminate)
        while not _answers(http, probe):
            assert process.poll() is None, Path(log.name).read_text()
            time.sleep(0.02)
        yield http, psutil.Process(process.pid)


def _answers(http: httpx.Client, probe: str) -> bool:
    with suppress(httpx.TransportError):
        return http.get(probe).is_success
    return False


def logitd(folder: Path, *prefix: str):
    port = free_port()
    settings = {"LOGITD_DATA_DIR": folder / f"data-{port}", "LOGITD_API_KEY": KEY}
    command = [*prefix, LOGITD, "serve", "--port", str(port)]
    return serving(command, port, "/health/ready", folder, **settings)


def fastapi_peer(factory: str, folder: Path):
    port = free_port()
    command = [
        *PINNED,
        sys.executable,
        "-m",
        "uvicorn",
        f"benchmarks.support.serving_peers:{factory}",
    ]
    command += ["--factory", "--no-access-log", f"--port={port}", f"--app-dir={Path.cwd()}"]
    return serving(command, port, "/docs", folder, **{serving_peers.FOLDER_VARIABLE: folder})


def mlserver(program: str, folder: Path):
    port = free_port()
    settings = {"HOST": "127.0.0.1", "HTTP_PORT": port, "PARALLEL_WORKERS": 0, "DEBUG": False}
    settings |= {"GRPC_PORT": free_port(), "METRICS_PORT": free_port()}
    env = {f"MLSERVER_{name}": value for name, value in settings.items()}
    return serving([*PINNED, program, "start", "."], port, "/v2/models/churn/ready", folder, **env)


def train(http: httpx.Client, csv: bytes) -> None:
    fields = {"target": "churn", "name": "churn"}
    response = http.post("/train", files={"file": csv}, data=fields, headers=WAIT)
    assert response.status_code == 200, response.text


def one_row_url(http: httpx.Client, table: pd.DataFrame) -> httpx.URL:
    row = table.drop(columns="churn").iloc[0].to_dict()
    return http.base_url.join("/predict").copy_with(params={"model": "churn", **row})


def throughput(table: pd.DataFrame, folder: Path, mlserver_program: str | None) -> None:
    features = table.drop(columns="churn")
    serving_peers.save_models(features, table["churn"], folder)
    batches = [features[:1], features[:1_000]]

    def posts(http: httpx.Client, **fields: str) -> list[Call]:
        url = str(http.base_url.join("/predict"))
        return [Call(url, {**fields, "rows": batch.to_dict("records")}) for batch in batches]

    with ExitStack() as stack:
        ours, _ = stack.enter_context(logitd(folder, *PINNED))
        train(ours, table.to_csv(index=False).encode())
        calls = {"logitd, GET": [Call(str(one_row_url(ours, table)))]}
        calls[OURS] = posts(ours, model="churn")
        for name, factory in ((ONNX, "onnx_app"), ("FastAPI, scikit-learn", "pipeline_app")):
            calls[name] = posts(stack.enter_context(fastapi_peer(factory, folder))[0])
        if mlserver_program:
            http, _ = stack.enter_context(mlserver(mlserver_program, folder))
            url = str(http.base_url.join("/v2/models/churn/infer"))
            calls["MLServer, scikit-learn"] = [Call(url, serving_peers.tensors(b)) for b in batches]
        rounds = [
            {n: [c.rate(LOAD_CORE, ROUND_SECONDS, folder) for c in cs] for n, cs in calls.items()}
            for _ in range(ROUNDS)
        ]
    rates = {name: np.median([each[name] for each in rounds], axis=0) for name in calls}
    bars = [rates[ONNX][0], max(rate[1] for name, rate in rates.items() if "logitd" not in name)]
    rows = []
    for name, measured in rates.items():
        pairs = zip(measured, bars, strict=False)
        cells = [cell for rate, bar in pairs for cell in (f"{rate:,.0f}", f"{rate / bar:.2f}x")]
        rows.append([name, *cells, "", ""][:5])
    header = ["Requests a second", "1 row", "Against ONNX", "1,000 rows", "Against the best peer"]
    print_table(header, rows)


def latency_during_fits(http: httpx.Client, url: httpx.URL) -> list[float]:
    random, file = np.random.default_rng(0), io.BytesIO()
    large = pd.DataFrame(random.normal(size=(500_000, 50))).add_prefix("x")
    large.assign(y=random.logistic(size=len(large)) < large["x0"]).to_parquet(file)
    dataset = http.post("/datasets", files={"file": file.getvalue()}).json()["id"]
    body = {"dataset": dataset, "target": "y"}
    jobs = [http.post("/train", json=body).json()["id"] for _ in range(200)]
    latencies = asyncio.run(steady_latencies(url, rate=500, seconds=10))
    ends = [http.post(f"/jobs/{job}/cancel").status_code for job in reversed(jobs)]
    assert ends[0] == 200, "the fits ended before the load did"
    return latencies


def whole_service(table: pd.DataFrame, folder: Path) -> None:
    started = time.perf_counter()
    with logitd(folder) as (http, process):
        ready = time.perf_counter() - started
        time.sleep(4)  # For the workers to warm.
        family = [process, *process.children(recursive=True)]
        memory = sum(member.memory_full_info().pss for member in family)
        csv = table[:1_000].to_csv(index=False).encode()
        trainings = [seconds(lambda: train(http, csv)) for _ in range(21)]
        median, p99 = np.percentile(latency_during_fits(http, one_row_url(http, table)), [50, 99])
    rows = [
        ["From `logitd serve` to ready, on a new data folder", duration(ready)],
        ["Idle memory with two workers (proportional set size)", f"{memory / 1e6:.0f} MB"],
        ["1,000 x 19 from request to stored model, the first time", duration(trainings[0])],
        ["The same, median of 20 more", duration(statistics.median(trainings[1:]))],
        ["A prediction at 500 a second during 500k x 50 fits, median", duration(median)],
        ["The same, 99th percentile", duration(p99)],
    ]
    print_table(["logitd", "Measured"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mlserver", help="the mlserver program, with mlserver-sklearn beside it")
    program, table = parser.parse_args().mlserver, churn_table(7_000)
    print(machine(), end="\n\n")
    with tempfile.TemporaryDirectory() as folder:
        whole_service(table, Path(folder))
        print()
        throughput(table, Path(folder), program)


if __name__ == "__main__":
    main()
