import itertools

import pytest

from logitd.errors import Refusal
from logitd.schemas.datasets import ReadOptions
from logitd.schemas.limits import Limits
from logitd.tables.formats import file, json
from logitd.tables.formats.text import delimited
from logitd.tables.reading import read_table


@pytest.fixture
def read(tmp_path):
    """Reads text or bytes as an upload. Keywords are overrides, or limits if they start `max_`."""
    numbers = itertools.count()

    def run(content, filename=None, **settings):
        path = tmp_path / f"upload-{next(numbers)}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        limits = Limits(**{key: value for key, value in settings.items() if key.startswith("max_")})
        options = {key: value for key, value in settings.items() if not key.startswith("max_")}
        return read_table(path, path.with_suffix(".d"), ReadOptions(**options), limits, filename)

    return run


@pytest.fixture
def refusal(read):
    def run(content, **settings):
        with pytest.raises(Refusal) as raised:
            read(content, **settings)
        return raised.value

    return run


@pytest.fixture
def small_pieces(monkeypatch):
    """Makes a file of some kilobytes take the path of a large one."""
    for module in (delimited, file, json):
        monkeypatch.setattr(module, "PIECE_BYTES", 512)
    monkeypatch.setattr(file, "PIECE_ROWS", 1)
    monkeypatch.setattr(delimited, "_FEWEST_ROWS", 1)
