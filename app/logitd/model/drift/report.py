"""Drift as callers read it."""

from typing import Any

from logitd.errors import Refusal
from logitd.model.drift.bins import Bin
from logitd.model.drift.comparison import Divergence, divergences, overall_status
from logitd.model.drift.tally import Counts
from logitd.model.model import Model
from logitd.schemas.base import Notice
from logitd.schemas.reports.drift import ColumnDrift, Drift, ScoreDrift
from logitd.tables.cells.cells import listed


def require_baseline(model: Model) -> None:
    if not model.drift_baseline:
        detail = (
            "This model has no baseline, since an earlier logitd trained it. "
            "Train it again on the same table to get one."
        )
        raise Refusal("no_baseline", detail)


def drift_report(model: Model, counts: Counts) -> Drift:
    found = divergences(model.drift_baseline, counts)
    described = [bins.described() for bins in model.drift_bins]
    items = [
        ColumnDrift(column=str(each.column), **_shares(own, bins), **_figures(own, bins))
        for each, own, bins in zip(model.drift_baseline[:-1], found, described, strict=False)
    ]
    items.sort(key=lambda item: (item.status != "drifted", -item.psi))
    score = ScoreDrift(**_figures(found[-1], described[-1]))
    return Drift(rows=int(counts[0]), status=overall_status(found), score=score, items=items)


def drift_warnings(model: Model, counts: Counts) -> list[Notice]:
    if not model.drift_baseline or (report := drift_report(model, counts)).status != "drifted":
        return []
    columns = [item.column for item in report.items if item.status == "drifted"]
    detail = (
        f"These rows differ from the training rows in {listed(columns, 5) or 'score'}. "
        "Check for a broken feed or a changed unit; the drift report has the histograms."
    )
    return [Notice(code="drift", columns=columns, detail=detail)]


def _shares(divergence: Divergence, bins: list[Bin]) -> dict[str, Any]:
    return {
        f"{kind}_share": divergence.observed[[each.kind == kind for each in bins]].sum()
        for kind in ("missing", "unseen", "out_of_range")
    }


def _figures(divergence: Divergence, bins: list[Bin]) -> dict[str, Any]:
    shown = (divergence.expected + divergence.observed).nonzero()[0]
    return {
        "psi": divergence.psi,
        "p_value": divergence.p_value,
        "status": divergence.status,
        "bins": [bins[at].label for at in shown],
        "baseline": divergence.expected[shown].tolist(),
        "observed": divergence.observed[shown].tolist(),
    }
