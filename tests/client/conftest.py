import pytest

from logitd.client import Client


@pytest.fixture(scope="module")
def client(server):
    with Client(server.url) as client:
        yield client
