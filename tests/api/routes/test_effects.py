"""Effects, tests and margins, as the client and the command line get them."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from logitd.cli.main import COMMANDS, build_app
from logitd.client import Client
from tests.support.training import PENGUINS

RELEASED = Path(__file__).parents[2] / "stored" / "cells" / "model.json"


@pytest.fixture(scope="module")
def client(server):
    with Client(server.url) as client:
        yield client


@pytest.fixture(scope="module")
def model(client):
    return client.train(PENGUINS, formula="sex ~ species + body_mass_g", penalty="none")


def printed(server, *arguments, code=0):
    result = CliRunner().invoke(build_app(COMMANDS), arguments, env={"LOGITD_URL": server.url})
    assert result.exit_code == code, result.output
    return result.output


def test_the_most_important_effects_come_first(client, http, model):
    effects = client.effects(model, limit=1)
    assert ([item.name for item in effects.items], effects.total) == (["body_mass_g"], 2)
    assert http.get(f"/models/{model.id}/effects?limit=0").status_code == 422
    assert http.get("/models/nothing/effects").status_code == 404


def test_an_import_keeps_all_three(client, model):
    copy = client.import_model(client.export(model))
    for read in (client.effects, client.tests, client.margins):
        assert read(copy).items
        assert read(copy) == read(model)


def test_a_model_of_the_first_release_has_effects_and_says_why_it_has_no_more(client):
    model = client.import_model(RELEASED)
    effects = client.effects(model)
    assert {item.columns[0] for item in effects.items} == {each.name for each in model.features}
    assert effects.rows is None
    assert all(item.points for item in effects.items)
    assert "Train it again" in client.tests(model).reason
    assert client.margins(model).items == []


def test_the_commands_print_them(server, model):
    assert "Likelihood ratio" in printed(server, "models", "tests", model.id)
    assert "species=Gentoo" in printed(server, "models", "margins", model.id)
    assert "Chinstrap" in printed(server, "models", "effects", model.id, "--column=species")
    assert json.loads(printed(server, "models", "effects", model.id, "--json"))["total"] == 2
    assert "'species'?" in printed(server, "models", "effects", model.id, "--column=specie", code=2)


def test_a_smooth_models_report_ranks_effects_and_lists_no_knots(server, client):
    model = client.train(PENGUINS, formula="sex ~ s(body_mass_g) + island", validation="none")
    report = printed(server, "models", "show", model.id)
    assert report.index("Importance") < report.index("body_mass_g") < report.index("island")
    assert "s(body_mass_g)[" not in report
    assert "s(body_mass_g)[" in printed(server, "models", "show", model.id, "--all")
