import pytest

from logitd.worker.forking import start_forkserver


@pytest.fixture(scope="session", autouse=True)
def warm_children():
    start_forkserver("tests.worker.work")
