"""Tables and steps for the tests of a model's page."""

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.console.steps import card

PHONE = {"width": 360, "height": 700}


def show(page, server, table, **fields):
    if isinstance(table, pd.DataFrame):
        table = table.to_csv(index=False)
    model = server.train(table, **fields)
    page.goto(f"{server.url}/#/models/{model['id']}")
    expect(page.locator("main > header")).to_contain_text(model["id"])
    expect(card(page, "Try a prediction").locator(".verdict")).to_be_visible()
    return model


def admissions(rows=400):
    """Only the product of `gre` and `gpa` tells the classes apart within a rank."""
    random = np.random.default_rng(0)
    gre, gpa = random.normal(size=(2, rows))
    rank = random.integers(1, 5, rows)
    odds = 1.5 * gre * gpa + np.array([0, 2, 0.7, -1, -1.7])[rank]
    admit = random.random(rows) < 1 / (1 + np.exp(-odds))
    scores = {"gre": (580 + 100 * gre).round(), "gpa": (3.4 + 0.3 * gpa).round(2)}
    return pd.DataFrame({**scores, "rank": rank, "admit": admit.astype(int)})


def cells_of(page, title, name):
    """Of the table's row that starts with that name."""
    start = page.locator("td:first-child > .whole").get_by_text(name, exact=True)
    return card(page, title).locator("tr").filter(has=start).locator("td")


def cut_off(page):
    """The cards in which something must be scrolled to sideways."""
    return page.locator("html, .part .scroll").evaluate_all(
        """all => all.filter(box => box.scrollWidth > box.clientWidth + 1)
            .map(box => box.closest("section")?.ariaLabel ?? "page")"""
    )
