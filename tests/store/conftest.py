import pytest


@pytest.fixture
def other(store, open_store, database_url):
    """The same database and files through other connections, as a second process sees them."""
    return open_store(database_url=database_url)
