"""Prometheus metrics."""

import os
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
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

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

    def collect(self) -> list[Metric]:
        try:
            found = [*_job_metrics(self.store), *_model_metrics(self.store)]
        except Refusal:
            found = []
        return [GaugeMetricFamily("logitd_database_up", "1 if it answers.", bool(found)), *found]


def _job_metrics(store: Store) -> list[Metric]:
    counts, age = jobs.census(store)
    by_status = GaugeMetricFamily("logitd_jobs", "Stored jobs.", labels=["status"])
    for status, count in counts.items():
        by_status.add_metric([status], count)
    return [
        by_status,
        GaugeMetricFamily("logitd_queue_depth", "Jobs waiting for a worker.", counts["queued"]),
        GaugeMetricFamily("logitd_queue_age_seconds", "Age of the oldest queued job.", age),
    ]


def _model_metrics(store: Store) -> list[Metric]:
    """Of the models that aliases name. A `predict` key reads them, so they hold no values."""
    named = ["name", "version"]
    predictions = CounterMetricFamily("logitd_predictions", "Rows scored.", labels=named)
    drifted = GaugeMetricFamily("logitd_drifted", "1 if the last week's rows have.", labels=named)
    score = GaugeMetricFamily("logitd_score_psi", "Drift of the score.", labels=named)
    by_column = [*named, "column"]
    columns = GaugeMetricFamily("logitd_column_psi", "Drift of a column.", labels=by_column)
    for model in drift.live_models(store):
        labels = [model.name, str(model.version)]
        predictions.add_metric(labels, model.predictions)
        if model.check and model.check.status != "too_few_rows":
            drifted.add_metric(labels, model.check.status == "drifted")
            score.add_metric(labels, model.check.score_psi)
            for column, psi in model.check.psi.items():
                columns.add_metric([*labels, column], psi)
    return [predictions, drifted, score, columns]
