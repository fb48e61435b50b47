from playwright.sync_api import expect

from logitd.schemas.params import TrainParams
from tests.console.steps import PENGUINS, card, train, upload


def test_a_dropped_file_with_ambiguous_dates_trains_once_their_order_is_given(page, server):
    page.goto(server.url)
    dropped = page.evaluate_handle(
        """text => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([text], "dates.csv"));
            return transfer;
        }""",
        "day,y\n" + "03/04/2025,yes\n05/06/2025,no\n03/04/2025,no\n" * 10,
    )
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": dropped})
    expect(card(page, "Columns")).to_contain_text("date_order")
    page.get_by_text("More parameters").click()
    page.get_by_label("date_order").select_option("dmy")
    train(page, "y")
    expect(card(page, "Try a prediction").locator(".verdict")).to_have_text("no")


def test_training_again_starts_from_the_models_choices(page, server):
    choices = {"penalty": "none", "missing": "drop", "threshold": {"recall": 0.9}}
    columns = {"exclude": ["species"], "types": {"year": "categorical"}, "offset": "bill_depth_mm"}
    first = server.train(PENGUINS, target="sex", name="console-again", **choices, **columns)
    page.goto(f"{server.url}/#/models/{first['id']}")
    page.get_by_role("link", name="Train again").click()
    expect(page.get_by_label("missing", exact=True)).to_be_visible()
    page.get_by_role("button", name="Train").click()
    expect(page.locator("h1")).to_have_text("console-again:2")
    second = server.http.get("/models/console-again:2").json()
    assert {**second["params"], "exclude": ["species"]} == first["params"]
    expect(card(page, "Coefficients")).to_contain_text("Reference levels: island=Biscoe, year=2007")


def test_the_loss_falls_live_and_a_job_can_be_cancelled(page, server):
    page.goto(server.url)
    upload(page, PENGUINS)
    page.get_by_text("More parameters").click()
    offered = set(page.locator(".field label").all_text_contents())
    assert set(TrainParams.model_fields) - offered == {"features", "exclude", "types"}

    page.get_by_label("learning_rate").fill("1e-6")
    train(page, "species")
    expect(page.get_by_role("alert")).to_contain_text("learning_rate")
    page.get_by_label("solver").select_option("sgd")
    for name, value in [("tol", "0"), ("max_iter", "1000000000"), ("name", "console-live")]:
        page.get_by_label(name, exact=True).fill(value)
    train(page, "species")
    curve = card(page, "Loss").locator("polyline").last
    expect(curve).not_to_have_attribute("points", curve.get_attribute("points"))
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("h1")).to_contain_text("cancelled")
    expect(curve).to_be_attached()
