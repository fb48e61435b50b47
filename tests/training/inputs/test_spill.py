import gc
import tracemalloc

import numpy as np
import pytest

from logitd.core.design.blocks import Block
from logitd.training.inputs import spill
from logitd.training.monitor import Monitor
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


class PeakAfterFit(Monitor):
    """Traces allocations from the end of the fit, whose own work goes a chunk at a time."""

    def stage(self, name):
        if name == "diagnosing":
            tracemalloc.start()
        return super().stage(name)


def test_no_array_of_rows_by_classes_is_held(monkeypatch):
    rows, classes = 30_000, 100
    random = np.random.default_rng(0)
    table = {"x": random.normal(size=rows).round(2), "y": random.integers(classes, size=rows)}
    monkeypatch.setattr(spill, "CHUNK_SCORES", 2**15)
    try:
        params = {"types": {"y": "categorical"}, "validation": "none", "alpha": 1.0}
        fit(table, memory=20e6, monitor=PeakAfterFit(), **params)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 8 * rows * classes / 2


def test_no_design_matrix_waits_for_the_garbage_collector():
    """A server collects seldom, so a reference cycle would hold the matrix of every fold."""
    words = np.random.default_rng(0).integers(400, size=(300, 20))
    table = noisy_table(300).assign(note=[" ".join(map(str, row)) for row in words])
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        fit(table, types={"note": "text"}, validation="none")
        gc.collect()
        assert not any(isinstance(each, Block) for each in gc.garbage)
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
