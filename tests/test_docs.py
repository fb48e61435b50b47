"""The commands and programs in the docs run, in the order in which a page gives them."""

import os
import re
import shutil
import subprocess
import sys
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import pytest

from tests.api.tables import ok
from tests.support.forked import forking_command
from tests.support.servers import running_server

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https?:)([^)#]+)")


def page_name(page):
    return page.name


@pytest.fixture(scope="module")
def manuals_server(tmp_path_factory):
    with running_server(tmp_path_factory.mktemp("manual")) as server:
        yield server


@pytest.fixture
def server(page, request, start_server):
    """The README starts on a new server. The other pages share one, but none of their models."""
    if page.name == "README.md":
        yield start_server(fresh=True)
        return
    shared = request.getfixturevalue("manuals_server")
    yield shared
    http = shared.http
    while models := ok(http.get("/models"))["items"]:
        for name in {model["name"] for model in models} - {None}:
            for alias in ok(http.get(f"/models/{name}/aliases"))["items"]:
                http.delete(f"/models/{name}/aliases/{alias['alias']}").raise_for_status()
        for model in models:
            http.delete(f"/models/{model['id']}").raise_for_status()


@pytest.fixture
def path(page):
    """The README runs the installed `logitd`. The other pages fork it, which is far quicker."""
    installed = [str(Path(sys.executable).parent), os.environ["PATH"]]
    with forking_command() as forking:
        yield os.pathsep.join(installed if page.name == "README.md" else [forking, *installed])


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=page_name
)
def test_every_block_runs(page, server, path, tmp_path):
    folder = tmp_path / "checkout"
    shutil.copytree(ROOT / "examples", folder / "examples")
    # With this file, curl's exit status shows an error answer.
    (folder / ".curlrc").write_text("fail-with-body\nsilent\nshow-error\nnoproxy = *\n")
    environment = server.env | {"PATH": path, "CURL_HOME": str(folder)}
    address = server.url.removeprefix("http://")

    for language, script in scripts(page.read_text().replace("localhost:8000", address)):
        interpreter = ["bash", "-euo", "pipefail"] if language == "sh" else [sys.executable]
        result = subprocess.run(
            [*interpreter, "-c", script],
            cwd=folder,
            env=environment,
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert result.returncode == 0, f"{script}\n{result.stdout[-2000:]}\n{result.stderr}"


def scripts(text):
    """Neighbouring blocks of one language share their variables, as in one shell or notebook."""
    for language, blocks in groupby(BLOCK.findall(text), key=itemgetter(0)):
        yield language, "".join(code for _, code in blocks)


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_every_link_leads_somewhere(page):
    targets = LINK.findall(page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    linked = {ROOT / target for target in LINK.findall(PAGES[0].read_text())}
    assert set(PAGES[1:]) <= linked


def test_every_path_in_the_architecture_page_exists():
    paths = re.findall(r"`(\w+/[\w/.]+)`", (ROOT / "docs/architecture.md").read_text())
    assert len(paths) > 20
    assert [
        p for p in paths if not ((ROOT / "app/logitd" / p).exists() or (ROOT / p).exists())
    ] == []
