"""One document for a reviewer, with no script and no outside resource."""

import json
import math
import re
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from logitd.model.columns.frame import has_text
from logitd.model.describe import coefficient_table
from logitd.model.effects.listing import effects_of
from logitd.model.model import Model
from logitd.model.scorecard import Band
from logitd.plots.curves import KINDS, MOST_CLASSES, curves_svg, first_classes
from logitd.plots.effects import effect_svg
from logitd.schemas.models import CoefficientQuery, ModelInfo, Report
from logitd.schemas.reports.effects import Effect

# What a reader can get through. The document says where it leaves something out.
MOST_LINES = 200
MOST_WORDS = 40
MOST_EFFECTS = 24
MOST_CARD_LINES = 2_000
MOST_MATRIX_CLASSES = 10
NO_VALUE = "–"

METRICS = {
    "roc_auc": "ROC AUC",
    "gini": "Gini",
    "ks": "Kolmogorov-Smirnov",
    "average_precision": "Average precision",
    "log_loss": "Log loss",
    "base_log_loss": "Log loss of the base rate",
    "brier": "Brier score",
    "ranked_probability_score": "Ranked probability score",
    "calibration_slope": "Calibration slope",
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "quadratic_kappa": "Quadratic kappa",
}
STATISTICS = {
    "deviance": "Deviance",
    "null_deviance": "Null deviance",
    "aic": "AIC",
    "bic": "BIC",
    "mcfadden_r2": "McFadden's R²",
    "lr_statistic": "Likelihood-ratio χ²",
    "lr_df": "Its degrees of freedom",
}


def export_html(model: Model, report: Report, info: ModelInfo) -> bytes:
    curves, effects = first_classes(report.curves), _effects_by_name(model, report)
    page = _TEMPLATES.get_template("report.html.jinja").render(
        title=info.ref,
        target=model.target.name,
        info=info,
        report=report,
        summary=report.summary,
        curves=curves,
        curve_charts={
            each.title: Markup(curves_svg(kind, curves))
            for kind, each in KINDS.items()
            if any(getattr(own, kind) for own in curves.values())
        },
        effect_charts=[
            (own, Markup(effect_svg(own, model.classes))) for own in effects[:MOST_EFFECTS]
        ],
        effect_count=len(effects),
        card=_card(model),
        **_coefficients(model),
    )
    return page.encode()


def _effects_by_name(model: Model, report: Report) -> list[list[Effect]]:
    """A column may have the name of a pair, such as `a*b`."""
    named: dict[tuple[str, ...], list[Effect]] = {}
    for effect in (report.effects or effects_of(model)).items:
        named.setdefault((effect.name, *effect.columns), []).append(effect)
    return [own for own in named.values() if own[0].points]


def _coefficients(model: Model) -> dict[str, Any]:
    """In the model's order. Of a large model, those with the largest effects."""
    encoder, scores = model.encoder, len(model.score_classes)
    most = max((MOST_WORDS if has_text(encoder.specs) else MOST_LINES) // scores, 3)
    table = coefficient_table(model, CoefficientQuery(limit=most, knots=False))
    if not (is_cut := table["total"] > most):
        table = coefficient_table(model, CoefficientQuery(knots=False))
    classes = {label: list(own) for label, own in groupby(table["items"], itemgetter("class"))}
    return {
        "coefficients": table | {"classes": dict(list(classes.items())[: MOST_LINES // 4])},
        "class_count": len(classes),
        "largest_terms": most if is_cut else None,
        "term_count": encoder.width,
        "has_smooth_terms": table["total"] < encoder.width,
    }


def _card(model: Model) -> dict[str, list[Band]]:
    bands = model.scorecard.bands(model.encoder) if model.scorecard else ()
    return {feature: list(own) for feature, own in groupby(bands, attrgetter("feature"))}


def _number(value: float | str | None, digits: int = 3) -> str:
    """With at least that many significant digits, and every digit before the point."""
    if value is None or isinstance(value, str):
        return NO_VALUE if value is None else value
    if value and not 1e-4 <= abs(value) < 1e12:
        return f"{value:.{digits - 1}e}".replace("-", "−")
    places = 0 if value == round(value) else max(digits - 1 - math.floor(math.log10(abs(value))), 0)
    grouping = "," if abs(value) >= 1e4 else ""  # A year would read oddly with one.
    return f"{value:z{grouping}.{places}f}".replace("-", "−")


def _ratio(value: float | None) -> str:
    """The ratio for one small unit is close to 1, and must not read as 1."""
    return _number(value, 6 if value and abs(value - 1) < 0.01 else 3)


def _ratio_interval(item: dict[str, Any]) -> str:
    ends = item["ratio_low"], item["ratio_high"]
    return NO_VALUE if item["scale"] is None or None in ends else " to ".join(map(_ratio, ends))


def _fixed(value: float | None, places: int = 3) -> str:
    return NO_VALUE if value is None else f"{value:z,.{places}f}".replace("-", "−")


def _percent(value: float | None) -> str:
    return NO_VALUE if value is None else f"{value:.1%}"


def _p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else _fixed(value)


def _prose(text: str) -> Markup:
    """Messages put names of parameters between backticks."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _as_sent(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


_TEMPLATES = Environment(
    loader=PackageLoader("logitd.exports", "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"number": _number, "ratio": _ratio, "fixed": _fixed, "percent": _percent}
_TEMPLATES.filters |= {"p_value": _p_value, "prose": _prose, "as_sent": _as_sent}
_TEMPLATES.filters["ratio_interval"] = _ratio_interval
_TEMPLATES.globals |= {
    "METRICS": METRICS,
    "STATISTICS": STATISTICS,
    "MOST_LINES": MOST_LINES,
    "MOST_CLASSES": MOST_CLASSES,
    "MOST_CARD_LINES": MOST_CARD_LINES,
    "MOST_MATRIX_CLASSES": MOST_MATRIX_CLASSES,
}
