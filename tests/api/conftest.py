import pytest

from tests.api.tables import PENGUINS, new_name, train


@pytest.fixture(scope="session")
def churn(server):
    """The name of a model of `customers`, with inference. Tests leave it as it is."""
    return train(server.http, name=new_name(), penalty="none")["name"]


@pytest.fixture(scope="session")
def penguins(server):
    """The name of a model with three classes."""
    features = '["bill_length_mm", "flipper_length_mm"]'
    return server.train(PENGUINS, target="species", name=new_name(), features=features)["name"]
