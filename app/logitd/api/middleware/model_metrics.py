"""Metrics of the models that aliases name. A `predict` key reads them, so they hold no values."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from logitd.store.drift import LiveModel

_MODEL = ["name", "version"]


def model_metrics(models: list[LiveModel]) -> Iterator[Metric]:
    predictions = CounterMetricFamily("logitd_predictions", "Rows scored.", labels=_MODEL)
    drifted = GaugeMetricFamily("logitd_drifted", "1 if the last week's rows have.", labels=_MODEL)
    score = GaugeMetricFamily("logitd_score_psi", "Drift of the score.", labels=_MODEL)
    columns = GaugeMetricFamily(
        "logitd_column_psi", "Drift of a column.", labels=[*_MODEL, "column"]
    )
    for model in models:
        labels = [model.name, str(model.version)]
        predictions.add_metric(labels, model.predictions)
        if model.check and model.check.status != "too_few_rows":
            drifted.add_metric(labels, model.check.status == "drifted")
            score.add_metric(labels, model.check.score_psi)
            for column, psi in model.check.psi.items():
                columns.add_metric([*labels, column], psi)
    yield from (predictions, drifted, score, columns)
