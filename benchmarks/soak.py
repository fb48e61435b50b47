"""As many predictions as a server takes, over 1,000 models: errors and memory as time passes.

Most requests are a GET of one row, with a number and a level that the server has not seen before.
One in fifty is a POST of 20 rows. Those levels are drift, which each model may report once. Needs
wrk. Exits with 1 on an error, any other warning or a changed answer.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from benchmarks.support.harness import machine, print_table
from benchmarks.support.serving_load import CONNECTIONS, HEADERS, KEY
from tests.api.tables import CUSTOMER, customers, ok, train
from tests.support.servers import Server, running_server

MODELS = 1_000
STRETCHES = 10

SCRIPT = """
request = function()
  local path = "/models/m" .. math.random(models) .. "/predict"
  if math.random(50) == 1 then return wrk.format("POST", path, nil, rows) end
  local row = "?floor=1&member=true&age=" .. 100 * math.random() .. "&plan=p" .. math.random(1e9)
  return wrk.format("GET", path .. row)
end
init = function(args)
  models, rows = tonumber(args[1]), args[2]
  math.randomseed(tonumber(args[3]))
end
done = function(summary, latency)
  local e = summary.errors
  print(summary.requests, e.connect + e.read + e.write + e.status + e.timeout,
        latency:percentile(99))
end
"""


def add_models(server: Server) -> None:
    """Copies of ten different fits."""
    fits = [train(server.http, customers(seed=seed))["id"] for seed in range(10)]
    exports = [server.http.get(f"/models/{fit}/export").content for fit in fits]
    for number in range(1, MODELS + 1):
        export = exports[number % len(exports)]
        ok(server.http.post("/models/import", content=export, params={"name": f"m{number}"}), 201)


def answers(server: Server) -> list[object]:
    paths = [f"/models/m{number}/predict" for number in range(1, MODELS + 1)]
    return [ok(server.http.get(path, params=CUSTOMER)) for path in paths]


def load(server: Server, script: Path, seconds: int, seed: int) -> list[int]:
    """Requests, errors, and the 99th percentile of latency in microseconds."""
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout=10s", f"-s{script}"]
    command += [f"-H{name}: {value}" for name, value in HEADERS.items()]
    command += [server.url, "--", str(MODELS), json.dumps({"rows": customers(20)}), str(seed)]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [int(figure) for figure in report.splitlines()[-1].split()]


def resident(server: Server) -> str:
    return f"{psutil.Process(server.pid).memory_info().rss / 1e6:.1f} MB"


def soak(server: Server, folder: Path, seconds: int) -> bool:
    script = folder / "load.lua"
    script.write_text(SCRIPT)
    add_models(server)
    before, stretch = answers(server), max(seconds // STRETCHES, 1)
    rows, failed = [["0 s", "", "", "", resident(server)]], 0
    for number in range(1, STRETCHES + 1):
        requests, errors, slow = load(server, script, stretch, seed=number)
        figures = [f"{requests:,}", errors, f"{slow / 1000:.1f} ms", resident(server)]
        rows.append([f"{number * stretch} s", *figures])
        failed += errors
    print_table(["Until", "Requests", "Errors", "99th percentile", "Resident memory"], rows)

    changed = sum(old != new for old, new in zip(before, answers(server), strict=True))
    with (folder / "log").open() as log:
        logged = [json.loads(line) for line in log if '"level": "info"' not in line]
    drifted = {entry["model"] for entry in logged if entry["message"] == "a model has drifted"}
    complaints = len(logged) - len(drifted)
    print(f"\n{changed} models changed their answer, and {len(drifted)} reported drift.")
    print(f"The log has {complaints} other warnings or errors.")
    return not (failed or changed or complaints)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=int, nargs="?", default=600)
    parser.add_argument("--cache", help="LOGITD_MODEL_CACHE_SIZE. 60MB keeps models being evicted")
    arguments = parser.parse_args()
    settings = {"api_key": KEY} | ({"model_cache_size": arguments.cache} if arguments.cache else {})
    print(machine(), end="\n\n")
    with tempfile.TemporaryDirectory() as name, running_server(Path(name), **settings) as server:
        sound = soak(server, Path(name), arguments.seconds)
    sys.exit(not sound)


if __name__ == "__main__":
    main()
