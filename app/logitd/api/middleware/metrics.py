"""Prometheus metrics."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    disable_created_metrics,
    generate_latest,
    multiprocess,
)
from prometheus_client.core import GaugeMetricFamily, Metric

from logitd.api.middleware.model_metrics import model_metrics
from logitd.errors import Refusal
from logitd.store import drift, jobs
from logitd.store.store import Store

disable_created_metrics()  # type: ignore[no-untyped-call]
_REQUESTS = Counter("logitd_requests", "Requests answered.", ["method", "route", "status"])
_SECONDS = Histogram(
    "logitd_request_duration_seconds",
    "From a request's first byte to its answer's last.",
    ["method", "route"],
    buckets=[0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60, 300],
)


@cache
def _series(method: str, route: str, status: int) -> tuple[Counter, Histogram]:
    return _REQUESTS.labels(method, route, status), _SECONDS.labels(method, route)


def record(method: str, route: str, status: int, seconds: float) -> None:
    """`route` is the path's template, so no label holds what a caller typed."""
    requests, durations = _series(method, route, status)
    requests.inc()
    durations.observe(seconds)


def exposition(store: Store) -> bytes:
    """The requests of every API process of this server, and the whole service's jobs and models."""
    registry = CollectorRegistry()
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(_REQUESTS)
        registry.register(_SECONDS)
    registry.register(_StoreCollector(store))
    return generate_latest(registry)


@dataclass(eq=False)
class _StoreCollector:
    store: Store

    def collect(self) -> Iterator[Metric]:
        try:
            census, models = jobs.census(self.store), drift.live_models(self.store)
        except Refusal:
            census = None
        yield GaugeMetricFamily("logitd_database_up", "1 if it answers.", census is not None)
        if census is None:
            return
        by_status = GaugeMetricFamily("logitd_jobs", "Stored jobs.", labels=["status"])
        for status, count in census.counts.items():
            by_status.add_metric([status], count)
        yield by_status
        yield GaugeMetricFamily(
            "logitd_queue_depth", "Jobs waiting for a worker.", census.counts["queued"]
        )
        yield GaugeMetricFamily(
            "logitd_queue_age_seconds",
            "Age of the oldest queued job.",
            census.oldest_queued_seconds,
        )
        yield from model_metrics(models)
