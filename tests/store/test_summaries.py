import json
from dataclasses import replace

from logitd.schemas.models import ModelInfo
from logitd.store import models
from logitd.store.summaries import abridged
from tests.support.samples import model_page, packed


def large_summary():
    """As of a model with 300 classes, 3,000 features and long levels."""
    summary = json.loads(packed().summary)
    number, category = summary["features"]
    names = [f"feature {at}" for at in range(3000)]
    summary["classes"] = [f"class {at}" for at in range(300)]
    summary["metrics"]["train"]["confusion_matrix"] = [[0.0] * 300] * 300
    summary["features"] = [number | {"name": name} for name in names]
    summary["features"].append(category | {"levels": ["long " * 200] * 100})
    summary["params"]["features"] = summary["request"]["features"] = names * 2
    summary["warnings"] = [{"code": "dropped", "columns": names * 2, "detail": "Some are."}]
    return summary


def add_large(store):
    short, whole = abridged(json.dumps(large_summary()))
    return models.add(store, replace(packed(), summary=short, full_summary=whole), "large")


def test_an_ordinary_model_is_described_whole(open_store):
    store = open_store()
    model = models.add(store, packed(), None)
    assert (model.omitted, packed().full_summary) == ([], None)
    assert models.description(store, model.id) == models.description(store, model.id, full=True)


def test_a_large_model_is_described_briefly_and_in_full_on_request(store):
    add_large(store)
    model = add_large(store)
    assert len(models.description(store, "large")) < 10_000
    assert set(model.omitted) == {
        *("metrics.confusion_matrix", "features.levels", "features"),
        *("params.features", "request.features", "warnings.columns"),
    }
    assert (len(model.classes), model.features) == (300, [])
    full = json.loads(models.description(store, "large", full=True))
    assert full["warnings"].pop()["code"] == model.warnings[-1].code == "unpinned"
    assert full.items() >= large_summary().items()
    assert ModelInfo.model_validate(full).omitted == []
    assert json.loads(models.report(store, "large:1"))["summary"] == large_summary()


def test_a_page_ends_early_rather_than_grow_large(store, monkeypatch):
    monkeypatch.setattr(models, "PAGE_BYTES", 2.5 * len(packed().summary))
    ids = [models.add(store, packed(), None).id for _ in range(3)]
    first = model_page(store, 50, None)
    second = model_page(store, 50, first.next)
    assert [[m.id for m in page.items] for page in (first, second)] == [ids[:0:-1], ids[:1]]
    assert second.next is None
