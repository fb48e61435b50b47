"""A file to be scored may be saved another way than the training file, and means the same."""

import numpy as np
import pytest

from logitd.schemas.datasets import ReadOptions
from logitd.schemas.limits import Limits
from logitd.tables.cells.cells import level_key
from logitd.tables.cells.columns import moments, numbers
from logitd.tables.profiling.scored_files import file_cell_formats
from logitd.tables.reading import stream_batches
from logitd.training.validation.evaluation import evaluate
from tests.support.training import fit
from tests.tables.helpers import values

HEADER = "when;rate;price;city\n"
SAVED = {
    "plain": "2025-03-04;1.234;1500.5;Oslo\n2025-03-13;2.500;2000;\n2025-03-01;;7;Bergen\n",
    "american": "3/4/25;1.234;1,500.50;Oslo\n3/13/25;2.500;2,000;NULL\n3/1/25;NaN;7;Bergen\n",
    "german": "04/03/2025;1,234;1.500,5;Oslo\n13/03/2025;2,500;2.000;NA\n01/03/2025;NA;7;Bergen\n",
    "totals": "2025-03-04;1.234;1500.5;Oslo\n2025-03-13;2.5;2000;\n2025-03-01;;7;Bergen\n"
    "Total;3.734;3507.5;\n",
}


@pytest.fixture
def as_scored(tmp_path):
    def run(table, text, **overrides):
        (path := tmp_path / "scored").write_text(text)
        options = ReadOptions(**overrides)
        (batch,) = stream_batches(path, options, Limits())
        trained = {column.name: (column.type, column.spelling) for column in table.profile.columns}
        found = {}
        for name, spelling in file_cell_formats(batch, trained, options).items():
            cells, kind = batch.column(name), trained[name][0]
            if kind == "categorical":
                found[name] = [level_key(cell, spelling) for cell in cells.to_pylist()]
            else:
                floats = (moments if kind == "date" else numbers)(cells, spelling, name, 0)
                found[name] = [None if np.isnan(value) else value for value in floats.tolist()]
        return found

    return run


@pytest.mark.parametrize("scored", SAVED)
@pytest.mark.parametrize("trained", SAVED)
def test_a_cell_means_what_it_did_in_training(read, as_scored, trained, scored):
    table = read(HEADER + SAVED[trained])
    total = [None] * (scored == "totals")
    assert as_scored(table, HEADER + SAVED[scored]) == {
        "when": values(table, "when") + total,
        "rate": [1.234, 2.5, None, *total],
        "price": [1500.5, 2000, 7, *total],
        "city": ["oslo", None, "bergen", *total],
    }


def test_a_model_evaluates_alike_on_every_spelling(tmp_path):
    paths = [tmp_path / name for name in ("german", "american", "plain")]
    for path in paths:
        rows = zip(SAVED[path.name].splitlines(), "101", strict=True)
        path.write_text("y;" + HEADER + "".join(f"{label};{row}\n" for row, label in rows))
    model = fit(paths[0], target="y").model
    losses = [evaluate(model, path, ReadOptions(), Limits()).log_loss for path in paths]
    assert losses == pytest.approx([losses[0]] * 3)


def test_a_file_that_proves_nothing_is_read_as_training_was(read, as_scored):
    table, row = read(HEADER + SAVED["german"]), HEADER + "04/03/2025;1,234;2.000;Oslo\n"
    found = as_scored(table, row)
    assert (found["when"], found["rate"], found["price"]) == (
        values(table, "when")[:1],
        [1.234],
        [2000],
    )
    assert as_scored(table, row, decimal=".")["price"] == [2]


def test_columns_that_differed_in_training_do_not_settle_each_other(read, as_scored):
    table = read("a,b\n13/03/2025,03/13/2025\n04/03/2025,03/04/2025\n")
    assert as_scored(table, "a,b\n13/03/2025,03/04/2025\n")["b"] == values(table, "b")[1:]


@pytest.mark.parametrize("cell", [45720, 1741046400000])
def test_a_column_of_dates_may_arrive_as_numbers(read, as_scored, cell):
    table = read("a,b\n2025-03-04,1\n")
    assert as_scored(table, f"a,b\n{cell},1\n")["a"] == values(table, "a")
