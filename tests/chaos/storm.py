"""Jobs and steady predictions, while processes are killed and frozen and the database restarts.

Job n trains on a table whose right answer is known from n, so every prediction can be checked.
"""

import random
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import psutil

from tests.support.servers import Program, running, running_server
from tests.support.waiting import until

LEASE_SECONDS = 2
CALLERS = 6
NAMES = ["first", "second", "third"]
# Far more updates than the fit needs, so that faults find jobs in mid-fit.
SLOW_FIT = {"solver": "gd", "learning_rate": 1, "max_iter": 3000, "tol": 0, "validation": "none"}


def positives(number):
    """Of the 20 rows with x = 1."""
    return 3 + number % 15


def request_for(number):
    labels = [1, 0] * 10 + [1] * positives(number) + [0] * (20 - positives(number))
    table = {"X": [[0]] * 20 + [[1]] * 20, "y": labels}
    return {**table, **SLOW_FIT, "penalty": "none", "name": NAMES[number % len(NAMES)]}


class Storm:
    def __init__(self, servers, workers, postgres, seed):
        self.servers, self.workers, self.postgres = servers, workers, postgres
        self.random = random.Random(seed)
        self.calm = threading.Event()
        self.numbers = {}
        self.answers = Counter()
        self.faults = Counter()

    def run(self, jobs, faults):
        """Each fault strikes a wave of jobs, so a slow machine gets no more of them."""
        waves = [range(1 + first, jobs, faults) for first in range(faults)]
        with ThreadPoolExecutor(len(self.servers) + CALLERS) as pool:
            try:
                predicting = [pool.submit(self._predict, server) for server in self.servers]
                self._train(0)  # The workers are up, and there is a model to ask.
                earlier = []
                for wave, fault in zip(waves, self._faults(), strict=False):
                    training = [pool.submit(self._train, number) for number in wave]
                    time.sleep(self.random.uniform(0.05, 0.4))
                    fault(self.random.choice(self.servers + self.workers * 2))
                    self.faults[fault.__name__.replace("_", " ").strip()] += 1
                    # Not for this wave: the next fault may find this one's damage unrepaired.
                    _finish(earlier)
                    earlier = training
                _finish(earlier)
            finally:
                self.calm.set()
                pool.shutdown(wait=False, cancel_futures=True)
            _finish(predicting)

    def check(self):
        """Asserts what is promised, and returns the counts."""
        jobs, models = self._all("/jobs"), self._all("/models")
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

        for program in self.servers + self.workers:
            for line in program.log().splitlines():
                assert line.startswith("{"), line
                assert '"exception"' not in line, line
        return {
            "jobs": len(jobs),
            "succeeded": len(succeeded),
            "needed another attempt": sum(job["attempt"] > 1 for job in jobs),
            "predictions": self.answers.total(),
            **self.faults,
        }

    def _train(self, number):
        headers = {"Idempotency-Key": f"job {number}"}
        job = self._insist("POST", "/train", json=request_for(number), headers=headers)
        self.numbers[job["id"]] = number
        deadline = time.monotonic() + 200
        while job["status"] in ("queued", "running") and not self.calm.is_set():
            assert time.monotonic() < deadline, job
            job = self._insist("GET", f"/jobs/{job['id']}", headers={"Prefer": "wait=2"})

    def _predict(self, server):
        while not self.calm.wait(0.02):
            name = random.choice(NAMES)
            response = _try(server, "GET", "/predict", params={"model": name, "x0": 1})
            if response is not None and response.status_code != 404:
                answer = response.raise_for_status().json()
                self.answers[
                    name, answer["version"], answer["model"], answer["probabilities"]["1"]
                ] += 1

    def _faults(self):
        faults = [self._kill_child, self._freeze, self._kill_parent, self._kill, self._terminate]
        faults += [self._restart_database] if self.postgres else []
        while True:
            yield from self.random.sample(faults, len(faults))

    def _kill_child(self, program):
        with suppress(IndexError, psutil.NoSuchProcess):
            self.random.choice(program.descendants()).kill()

    def _freeze(self, program):
        program.signal_all(signal.SIGSTOP)
        time.sleep(LEASE_SECONDS * 2)
        program.signal_all(signal.SIGCONT)

    def _kill_parent(self, program):
        program.process.kill()
        program.process.wait()
        program.start()

    def _kill(self, program):
        program.kill()
        program.start()

    def _terminate(self, program):
        program.stop()
        program.start()

    def _restart_database(self, _):
        with self.postgres.away():
            time.sleep(self.random.uniform(0, LEASE_SECONDS * 2))

    def _insist(self, method, path, **request):
        def ask():
            return _try(random.choice(self.servers), method, path, **request)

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


def _try(server, method, path, **request):
    """None if the server or its database is away."""
    try:
        response = server.http.request(method, path, **request)
    except httpx.TransportError:
        return None
    return None if response.status_code == 503 else response


def weather(folder, postgres, servers, workers, jobs, faults, seed):
    """Without `postgres`, on SQLite."""
    settings = {"data_dir": folder / "data", "lease_seconds": LEASE_SECONDS}
    if postgres:
        settings["database_url"] = postgres.emptied()
    with ExitStack() as stack:
        trainers = [
            Program(folder / f"worker-{n}", "worker", "--workers", 1, **settings)
            for n in range(workers)
        ]
        for trainer in trainers:
            stack.enter_context(running(trainer))
        apis = [
            stack.enter_context(running_server(folder / f"api-{n}", "--workers", "0", **settings))
            for n in range(servers)
        ]
        storm = Storm(apis, trainers, postgres, seed)
        storm.run(jobs, faults)
        return storm.check()
