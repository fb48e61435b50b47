"""Jobs, predictions, revocations and alias moves, while one fault follows another.

Job n trains on a table whose right answer is known from n, so every prediction can be checked.
"""

import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import cycle

import httpx

from logitd.errors import Refusal
from logitd.store import aliases, keys, models
from tests.chaos.events import check_events
from tests.chaos.faults import Faults
from tests.support.samples import packed
from tests.support.waiting import until

CALLERS = 6
NAMES = ["first", "second", "third"]
MOVED = "moved"
# It makes all its updates, far more than it needs, so that faults find jobs in mid-fit.
SLOW_FIT = {"solver": "gd", "learning_rate": 1, "tol": 0, "validation": "none"}


def positives(number):
    """Of the 20 rows with x = 1."""
    return 3 + number % 15


def request_for(number):
    labels = [1, 0] * 10 + [1] * positives(number) + [0] * (20 - positives(number))
    table = {"X": [[0]] * 20 + [[1]] * 20, "y": labels}
    return {**table, **SLOW_FIT, "penalty": "none", "name": NAMES[number % len(NAMES)]}


@dataclass
class Outcome:
    counts: dict[str, int]
    slowest_request: float
    """Seconds, less any wait that it asked for."""
    latest_change: float
    """The longest that a server answered by an old key or alias, while it and the database ran."""


class Storm:
    def __init__(self, service, updates, outage_seconds, seed):
        self.service, self.servers, self.updates = service, service.servers, updates
        self.faults = Faults(service, outage_seconds, seed)
        self.calm = threading.Event()
        self.numbers = {}
        self.answers = Counter()
        self.request_seconds, self.change_seconds = [], []

    def run(self, jobs, rounds):
        """Each fault strikes a wave of jobs, so a slow machine gets no more of them."""
        kinds = self.faults.schedule(rounds)
        waves = [range(1 + first, jobs, len(kinds)) for first in range(len(kinds))]
        for _ in range(2):
            models.add(self.service.operator, packed(), MOVED)
        with ThreadPoolExecutor(2 * len(self.servers) + 1 + CALLERS) as pool:
            try:
                steady = [pool.submit(self._predict, server) for server in self.servers]
                steady += [pool.submit(self._browse, server) for server in self.servers]
                steady += [pool.submit(self._change)]
                self._train(0)  # The workers are up, and there is a model to ask.
                earlier = []
                for wave, kind in zip(waves, kinds, strict=True):
                    training = [pool.submit(self._train, number) for number in wave]
                    until(partial(self._is_under_way, training), seconds=200)
                    self.faults.strike(kind)
                    # Not for this wave: the next fault may find this one's damage unrepaired.
                    _finish(earlier)
                    earlier = training
                _finish(earlier)
            finally:
                self.calm.set()
                pool.shutdown(wait=False, cancel_futures=True)
            _finish(steady)

    def check(self):
        """Asserts what is promised at any speed, and returns the counts and the times."""
        jobs = self._all("/jobs")
        models = [model for model in self._all("/models") if model["name"] != MOVED]
        assert sorted(job["id"] for job in jobs) == sorted(self.numbers)
        assert len(self._all("/datasets")) == len(jobs)
        succeeded = {job["id"]: job["model"] for job in jobs if job["status"] == "succeeded"}
        assert all(job["error"]["code"] == "worker_lost" for job in jobs if not job["model"])
        assert sorted((model["job"], model["id"]) for model in models) == sorted(succeeded.items())
        for name in NAMES:
            versions = sorted(model["version"] for model in models if model["name"] == name)
            assert versions == list(range(1, len(versions) + 1))

        assert self.answers
        by_version = {(model["name"], model["version"]): model for model in models}
        for name, version, model_id, probability in self.answers:
            model = by_version[name, version]
            assert model["id"] == model_id
            assert abs(probability - positives(self.numbers[model["job"]]) / 20) < 1e-6

        for program in self.servers + self.service.workers:
            for line in program.log().splitlines():
                assert line.startswith("{"), line
                assert '"exception"' not in line, line
        counts = {
            "jobs": len(jobs),
            "succeeded": len(succeeded),
            "needed another attempt": sum(job["attempt"] > 1 for job in jobs),
            "predictions": self.answers.total(),
            "requests": len(self.request_seconds),
            "changes of a key or an alias seen": len(self.change_seconds),
            **check_events(self.service),
            **self.faults.counts,
        }
        return Outcome(counts, max(self.request_seconds), max(self.change_seconds))

    def _is_under_way(self, wave):
        running = self._insist("GET", "/jobs", params={"status": "running"})["items"]
        return running or all(task.done() for task in wave)

    def _train(self, number):
        headers = {"Idempotency-Key": f"job {number}"}
        body = request_for(number) | {"max_iter": self.updates}
        job = self._insist("POST", "/train", json=body, headers=headers)
        self.numbers[job["id"]] = number
        deadline = time.monotonic() + 200
        while job["status"] in ("queued", "running") and not self.calm.is_set():
            assert time.monotonic() < deadline, job
            job = self._insist("GET", f"/jobs/{job['id']}", wait=2)

    def _predict(self, server):
        while not self.calm.wait(0.02):
            name = random.choice(NAMES)
            response = self._try(server, "GET", "/predict", params={"model": name, "x0": 1})
            if response is not None and response.status_code != 404:
                answer = response.raise_for_status().json()
                self.answers[
                    name, answer["version"], answer["model"], answer["probabilities"]["1"]
                ] += 1

    def _browse(self, server):
        """Requests that need the database, and one that needs the file store, in every outage."""
        while not self.calm.wait(0.25):
            if page := self._try(server, "GET", "/datasets", params={"limit": 1}):
                for dataset in page.raise_for_status().json()["items"]:
                    if rows := self._try(server, "GET", f"/datasets/{dataset['id']}/rows"):
                        rows.raise_for_status()

    def _change(self):
        """Make and revoke keys and move an alias, and see each change arrive at every server."""
        operator, versions = self.service.operator, cycle([1, 2])
        while not self.calm.wait(0.25):
            with suppress(Refusal):  # The database is away, or a frozen process has its lock.
                aliases.move(operator, MOVED, "live", version := next(versions))
                self._await({}, lambda answer, now=version: answer.json().get("version") == now)
                key, secret = keys.create(operator, "predict")
                with_key = {"Authorization": f"Bearer {secret}"}
                self._await(with_key, lambda answer: answer.status_code == 200)
                keys.revoke(operator, key.id)
                self._await(with_key, lambda answer: answer.status_code == 401)

    def _await(self, headers, arrived):
        committed, well_since = time.monotonic(), self.faults.well_since
        row = {"model": MOVED, "x": 1, "town": "Ostrava"}

        def has_arrived(server, lateness):
            sent = time.monotonic()
            answer = self._try(server, "GET", "/predict", params=row, headers=headers)
            if answer is None or arrived(answer):
                return answer is not None or self.calm.is_set()
            lateness.append(sent - max(committed, well_since["database"], well_since[server]))
            return False

        def watch(server):
            until(partial(has_arrived, server, lateness := [0]), seconds=200)
            self.change_seconds.append(max(lateness))

        with ThreadPoolExecutor(len(self.servers)) as pool:
            list(pool.map(watch, self.servers))

    def _try(self, server, method, path, wait=0, **request):
        """None if the server or its storage is away, or if it was frozen in mid-request."""
        if wait:
            request["headers"] = {"Prefer": f"wait={wait}"}
        started = time.monotonic()
        try:
            response = server.http.request(method, path, **request)
        except httpx.TransportError:
            return None
        finally:
            self.request_seconds.append(time.monotonic() - started - wait)
        return None if response.status_code in (408, 503) else response

    def _insist(self, method, path, **request):
        def ask():
            return self._try(random.choice(self.servers), method, path, **request)

        return until(ask, seconds=200).raise_for_status().json()

    def _all(self, path):
        items, query = [], {"limit": 200}
        while True:
            page = self._insist("GET", path, params=query)
            items += page["items"]
            if not page["next"]:
                return items
            query["cursor"] = page["next"]


def _finish(tasks):
    for task in tasks:
        task.result()


def weather(service, jobs, updates, rounds, outage_seconds, seed):
    storm = Storm(service, updates, outage_seconds, seed)
    storm.run(jobs, rounds)
    return storm.check()
