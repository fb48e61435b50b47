"""Record a data folder, and the answers that it gives: `python -m tests.stored.make NAME`."""

import json
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

from tests.support.servers import running_server
from tests.support.training import noisy_table

KEY = "a key for the stored folders"
FITS = {
    "plain": {"features": ["a", "b", "g"], "penalty": "none", "weights": "w", "offset": "a"}
    | {"weight_kind": "frequency"},
    "mixed": {"degree": 2, "types": {"note": "text"}, "alpha": 0.01, "class_weight": "balanced"},
    "softmax": {"target": "g", "features": ["a", "y"], "alpha": "cv", "penalty": "l1"},
    "formula": {"target": None, "formula": "y ~ ns(b, 3) + a * g", "penalty": "none"},
    "smooth": {"features": ["a", "b", "g"], "transforms": "smooth", "interactions": [["a", "b"]]},
    "ordinal": {"target": "w", "features": ["a", "g"], "ordinal": True, "penalty": "none"},
    "card": {"features": ["a", "g"], "transforms": "bins", "monotone": {"a": "increasing"}}
    | {"scorecard": {"points": 600, "odds": 50, "double_every": 20}},
}
QUERIES = (
    "a=0.5&b=41&g=q&y=1&w=1&seen=2024-03-09&note=call+me+back&_explain=true&_interval=true",
    "a=-9&b=&g=never+seen&y=0&w=&seen=&note=",
)


def table():
    rng, rows = np.random.default_rng(0), noisy_table(80).round(3)
    words = ["call", "me", "back", "late", "refund", "thanks"]
    return rows.assign(
        b=rows["b"].where(rows.index % 9 > 0),
        w=rng.integers(1, 4, 80),
        seen=np.datetime64("2023-01-01") + rng.integers(0, 700, 80),
        note=[" ".join(rng.choice(words, 4)) for _ in range(80)],
    )


def fill(server):
    """One of everything that is stored. Returns the paths that show it."""
    http = server.http
    dataset = http.post("/datasets", files={"file": table().to_csv(index=False)}).json()["id"]
    paths = ["/models", "/datasets", f"/datasets/{dataset}/rows?limit=3"]
    for name, params in [*FITS.items(), ("plain", FITS["plain"] | {"penalty": "firth"})]:
        body = {"dataset": dataset, "target": "y", "name": name, **params}
        job = (
            http.post("/train", json=body, headers={"Prefer": "wait=60"}).raise_for_status().json()
        )
        paths += [f"/jobs/{job['id']}", f"/models/{job['model']}/coefficients"]
        paths += [f"/models/{job['model']}/{part}" for part in ("loss", "diagnostics", "effects")]
        paths += [f"/models/{job['model']}/predict?{query}" for query in QUERIES]
    for version in (2, 1):
        http.put("/models/plain/aliases/live", json={"version": version}).raise_for_status()
    server.cli("keys", "create", "--label", "billing").check_returncode()
    return dataset, [*paths, "/models/plain/aliases/live", "/models/softmax/path"]


def main(name):
    folder = Path(__file__).with_name(name)
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        with running_server(Path(scratch), api_key=KEY) as server:
            dataset, paths = fill(server)
            answers = {path: server.http.get(path).raise_for_status().json() for path in paths}
            server.stop()
        with running_server(
            Path(scratch) / "idle", "--workers", "0", api_key=KEY, data_dir=server.data_dir
        ) as idle:
            queued = idle.http.post(
                "/train", json={"dataset": dataset, "target": "y", "name": "plain"}
            )
            idle.stop()
        shutil.copytree(server.data_dir / "store", folder / "data" / "store")
        with closing(sqlite3.connect(server.data_dir / "logitd.db")) as database:
            database.execute("VACUUM INTO ?", [str(folder / "data" / "logitd.db")])
    recorded = {"queued": queued.json()["id"], "answers": answers}
    (folder / "answers.json").write_text(json.dumps(recorded) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
