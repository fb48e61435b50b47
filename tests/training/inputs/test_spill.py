import tracemalloc

import numpy as np
import pytest

from logitd.training.inputs import spill
from tests.support.training import estimates, fit, noisy_table


def test_text_that_is_spilled_to_disk_gives_the_same_model():
    table = noisy_table(3000).assign(
        note=lambda t: [f"see the {g} file {n % 9} today please, {n}" for n, g in enumerate(t["g"])]
    )
    params = {"types": {"note": "text"}, "alpha": 0.01}
    assert estimates(fit(table, memory=1000, **params)) == estimates(fit(table, **params))


def test_scores_that_are_spilled_to_disk_give_the_same_report(monkeypatch):
    params = {"target": "g", "class_weight": {"q": 3}, "alpha": 5.0}
    whole = fit(noisy_table(), **params).report.summary
    monkeypatch.setattr(spill, "CHUNK_SCORES", 200)
    spilled = fit(noisy_table(), memory=1000, **params).report.summary
    assert spilled.warnings == whole.warnings
    for ours, theirs in zip(spilled.metrics, whole.metrics, strict=True):
        assert ours[1].confusion_matrix == theirs[1].confusion_matrix
        assert ours[1].log_loss == pytest.approx(theirs[1].log_loss)


def test_what_is_over_its_share_leaves_memory(tmp_path):
    tracemalloc.start()
    try:
        kept = spill.Spill(tmp_path, 1e6).keep({"numbers": np.arange(1e6)}, share=1 / 2)
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 1e5
    assert kept["numbers"][-1] == 999_999
