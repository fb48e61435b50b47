import pytest


@pytest.fixture(autouse=True)
def warm_children(forkserver):
    """Every test here may start children."""
