"""Load on a server: as much as it takes, from wrk, or at a steady rate."""

import asyncio
import json
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import pandas as pd

KEY = "benchmark"
HEADERS = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}
CONNECTIONS = 16


def churn_table(rows: int) -> pd.DataFrame:
    """Shaped like a telephone company's customers: 3 numbers and 16 short categories."""
    random = np.random.default_rng(0)
    table = pd.DataFrame({f"charges_{n}": random.gamma(2, 30, rows).round(2) for n in range(3)})
    score = (table["charges_0"] - table["charges_1"]) / 50 - 1
    for n in range(16):
        codes = random.integers(2 + n % 3, size=rows)
        levels = np.array(["Month-to-month", "No", "Fiber optic", "Credit card (automatic)"])
        table[f"service_{n}"] = levels[codes].astype(object)
        score += random.normal(0, 0.3, 4)[codes]
    return table.assign(churn=np.where(random.logistic(size=rows) < score, "Yes", "No"))


@dataclass(frozen=True)
class Call:
    url: str
    body: Any = None

    def rate(self, core: int, seconds: int, folder: Path) -> float:
        """Requests a second. Every answer must be a success."""
        command = ["taskset", "-c", str(core), "wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s"]
        command += ["--timeout=30s", *(f"-H{name}: {value}" for name, value in HEADERS.items())]
        if self.body is not None:
            script = folder / "post.lua"
            script.write_text(f'wrk.method = "POST"\nwrk.body = [==[{json.dumps(self.body)}]==]')
            command += ["-s", str(script)]
        self.send()
        report = subprocess.run([*command, self.url], capture_output=True, text=True, check=True)
        self.send()  # Returns once the server has worked off what wrk left behind.
        assert "Non-2xx" not in report.stdout, report.stdout
        return float(re.search(r"Requests/sec:\s+(\S+)", report.stdout)[1])

    def send(self) -> None:
        method = "GET" if self.body is None else "POST"
        response = httpx.request(method, self.url, json=self.body, headers=HEADERS, timeout=60)
        assert response.is_success, response.text


async def steady_latencies(url: httpx.URL, rate: int, seconds: int) -> list[float]:
    """Each counts from when its request was due, so a stall shows in all that it held up."""
    headers = "".join(f"{k}: {v}\r\n" for k, v in (HEADERS | {"Host": url.host}).items())
    request = b"GET %s HTTP/1.1\r\n%s\r\n" % (url.raw_path, headers.encode())
    latencies, start = [], time.perf_counter() + 0.1

    async def connection(first: int) -> None:
        reader, writer = await asyncio.open_connection(url.host, url.port)
        for number in range(first, rate * seconds, CONNECTIONS):
            due = start + number / rate
            await asyncio.sleep(due - time.perf_counter())
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            assert head.startswith(b"HTTP/1.1 200"), head
            await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            latencies.append(time.perf_counter() - due)
        writer.close()

    await asyncio.gather(*map(connection, range(CONNECTIONS)))
    return latencies
