"""What a feature is timed on: a server, with a way to call it through each interface."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from playwright.sync_api import Page

from benchmarks.support.sweep_inputs import Maker, csv_file, mixed
from logitd.client import Client
from tests.support.servers import Server

Calls = dict[str, Callable[[], object]]

SMOOTH = {"transforms": "smooth", "interactions": "auto"}
SCORECARD = {"transforms": "bins", "scorecard": {"points": 600}}


@dataclass(frozen=True)
class Bench:
    folder: Path
    server: Server
    client: Client
    page: Callable[[], Page]
    """The browser starts when it is first needed."""
    _models: dict[str, str] = field(default_factory=dict)

    def file(self, maker: Maker, size: int) -> Path:
        return csv_file(self.folder, maker, size)

    def model(self, maker: Maker = mixed, size: int = 5000, **params: object) -> str:
        """Trained once. The mixed table's default is unpenalized, so that it has intervals."""
        params = params or ({"penalty": "none"} if maker is mixed else {})
        if params == SMOOTH:  # Its folds would take longer than all that is timed on it.
            params["validation"] = "none"
        if (key := repr((maker, size, params))) not in self._models:
            self._models[key] = self.client.train(self.file(maker, size), target="y", **params).id
        return self._models[key]

    def http(self, method: str, path: str, file: Path | None = None, **request: Any) -> Any:
        files = {"file": (file.name, file.read_bytes())} if file else None
        return self.server.http.request(method, path, files=files, **request).raise_for_status()

    def cli(self, *arguments: object) -> None:
        done = self.server.cli(*arguments)
        assert done.returncode == 0, done.stderr

    def show(self, place: str, selector: str, file: Path | None = None) -> Page:
        """Open a page of the console, give it the file, and wait for the selector."""
        page = self.page()
        page.goto("about:blank")
        page.goto(f"{self.server.url}/#/{place}")
        if file:
            page.locator("input[type=file]").set_input_files(file)
        page.wait_for_selector(selector)
        return page


@dataclass(frozen=True)
class Feature:
    name: str
    unit: str
    small: int
    large: int
    prepare: Callable[[Bench, int], Calls]
    """Makes an input of that size, and gives a call for each interface."""


def as_options(params: dict[str, Any]) -> list[str]:
    texts = {k: v if isinstance(v, str) else json.dumps(v) for k, v in params.items()}
    return [f"--{name}={text}" for name, text in texts.items()]
