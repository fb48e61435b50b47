import pytest


@pytest.fixture
def other(store, open_store, database_url):
    """The same database and files through other connections, as a second process sees them."""
    return open_store(database_url=database_url)


@pytest.fixture
def s3_environment(s3, monkeypatch):
    """This process reaches S3 through a proxy that can stall."""
    with s3.behind_proxy() as far:
        for name, value in far.env.items():
            monkeypatch.setenv(name, value)
        yield far
