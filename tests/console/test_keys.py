"""Keys and aliases, behind a proxy that has a path prefix and takes turns at two processes."""

import itertools
import threading
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from logitd.settings import Settings
from logitd.store import keys
from logitd.store.store import Store
from tests.console.keyboard import keyboard_faults
from tests.console.steps import PENGUINS, card, run_curl_line, train, upload
from tests.support.servers import running_server
from tests.support.waiting import until

PREFIX = "/tools/logitd"
ADMIN = "a-key-for-the-console"


@contextmanager
def proxy(servers):
    turns = itertools.cycle([server.url.removeprefix("http://") for server in servers])

    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            if not self.path.startswith(f"{PREFIX}/"):
                return self.send_error(502, "Outside the prefix")
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {**self.headers, "X-Forwarded-Prefix": PREFIX}
            with closing(HTTPConnection(next(turns), timeout=60)) as upstream:
                upstream.request(self.command, self.path.removeprefix(PREFIX), body, headers)
                answer = upstream.getresponse()
                self.send_response_only(answer.status)
                for header in answer.getheaders():
                    self.send_header(*header)
                self.end_headers()
                return self.wfile.write(answer.read())

        do_GET = do_POST = do_PUT = do_DELETE = forward

    class Proxy(ThreadingHTTPServer):
        request_queue_size = 64

    with Proxy(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{listener.server_port}{PREFIX}/"
        listener.shutdown()


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    shared = {"data_dir": folder / "data", "api_key": ADMIN}
    with (
        running_server(folder / "first", **shared) as first,
        running_server(folder / "second", "--workers", "0", **shared) as second,
    ):
        yield first, second


@pytest.fixture(scope="module")
def url(pair):
    with proxy(pair) as address:
        yield address


@pytest.fixture
def store(pair):
    with closing(Store(Settings(data_dir=pair[0].data_dir, niceness=0))) as opened:
        yield opened


def known_to_both(pair, secret, status=200):
    headers = {"Authorization": f"Bearer {secret}"}
    until(lambda: {each.http.get("/key", headers=headers).status_code for each in pair} == {status})


def answering_version(server, version):
    row = {"bill_length_mm": 40}
    return server.http.get("/models/shared/predict", params=row).json()["version"] == version


def give_key(page, key):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


def test_each_key_is_offered_only_what_it_allows(page, pair, url, store, tmp_path):
    (trainer, train_key), (_, predict_key) = (keys.create(store, s) for s in ("train", "predict"))
    known_to_both(pair, predict_key)
    dialog, main = page.get_by_role("dialog"), page.locator("main")
    refusals = []
    page.on("response", lambda answer: answer.status == 403 and refusals.append(answer.url))
    page.goto(url)
    give_key(page, "not a key")
    dialog.get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="Sign in").click()
    give_key(page, "wrong")
    expect(dialog).to_contain_text("did not accept")
    assert keyboard_faults(page) == []
    give_key(page, train_key)
    expect(page.locator(".top")).to_contain_text("train key")
    upload(page, PENGUINS)
    page.get_by_label("Name", exact=True).fill("proxied")
    train(page, "sex")
    expect(card(page, "Versions")).to_contain_text("Version 1")
    expect(card(page, "Try a prediction").locator("pre")).to_contain_text(url)
    assert run_curl_line(page, tmp_path, {**pair[0].env, "LOGITD_API_KEY": train_key})["label"]
    assert train_key not in page.content()
    for place, noun in [("models/proxied", "versions"), ("jobs", "jobs"), ("datasets", "datasets")]:
        page.goto(f"{url}#/{place}")
        expect(page.get_by_label(f"Search {noun}")).to_be_visible()
        for action in ["Delete", "Promote"]:
            expect(main.get_by_role("button", name=action)).to_have_count(0)

    keys.revoke(store, trainer.id)
    known_to_both(pair, train_key, 401)
    page.get_by_label("Search datasets").fill("p")
    dialog.get_by_role("button", name="Cancel").click()
    expect(main).to_have_text("This server needs a key. Sign in")

    page.get_by_role("button", name="Sign in").click()
    give_key(page, predict_key)
    expect(card(page, "Open a model")).to_be_visible()
    assert keyboard_faults(page) == []
    page.get_by_label("Model name").fill("proxied")
    page.keyboard.press("Enter")
    expect(card(page, "Score a file")).to_be_visible()
    expect(page.locator(".top nav a:visible")).to_have_text(["Models", "API"])
    page.get_by_role("button", name="Sign out").click()
    expect(main).to_have_text("This server needs a key. Sign in")
    assert page.evaluate("sessionStorage.length") == 0
    page.get_by_role("link", name="API").click()
    expect(page.locator("pre").first).to_contain_text(f"{url}train")
    assert refusals == []


def test_an_alias_moves_in_both_processes_and_never_over_anothers_move(page, pair, url):
    first, second = pair
    for alpha in (1, 0.1, 0.01):
        first.train(PENGUINS, target="sex", name="shared", features=["bill_length_mm"], alpha=alpha)
    page.goto(f"{url}#/models/shared:1")
    give_key(page, ADMIN)
    page.get_by_role("button", name="Promote to live").click()
    expect(page.locator("h1")).to_contain_text("live")
    for server in pair:
        until(partial(answering_version, server, 1))

    def move_meanwhile(version):
        path = "/models/shared/aliases/live"
        page.questions.answer = lambda: second.http.put(path, json={"version": version}).is_success

    move_meanwhile(3)
    page.get_by_role("button", name="Promote shared:2").click()
    expect(page.get_by_role("alert")).to_contain_text("is version 3")
    expect(page.get_by_role("group", name="Alias live")).to_contain_text("is version 3")
    move_meanwhile(2)
    page.get_by_role("button", name="Remove the alias").click()
    expect(page.get_by_role("alert").first).to_contain_text("is version 2")
    assert first.http.get("/models/shared").json()["version"] == 2
