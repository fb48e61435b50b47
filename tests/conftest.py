"""Fixtures for every test: real servers, and both databases."""

import gc
import itertools
import os
import re
import shutil
from contextlib import ExitStack, closing

import pytest

from logitd.worker.forking import CONTEXT
from tests.support.forked import PRELOADED

# The rest is imported inside the fixtures: most test files need none of it.

# As in the server. BLAS's idle threads would spin in every process, on cores that other tests need.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

SLOWEST = ("console", "s3", "test_docs.py", "worker", "api")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _skip_fails_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _skip_fails_in_ci((yield))


def _skip_fails_in_ci(report):
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"Nothing may be skipped when CI is set. {report.longrepr[2]}"
    return report


def pytest_configure():
    # A developer's own settings must not point the tests at a real database or bucket.
    for name in [name for name in os.environ if name.startswith(("LOGITD_", "AWS_"))]:
        del os.environ[name]
    CONTEXT.set_forkserver_preload(PRELOADED)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The imported modules stay to the end, so the garbage collector need never search them."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.collect()
        gc.freeze()
        gc.enable()


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """A group runs in one process, which starts its servers once. Long groups go first.

    The console's tests share a browser, and the files that need S3 a server. Any other file is a
    group of its own.
    """
    with_s3 = {item.path for item in items if _needs_s3(item)}
    ranks = {}
    for item in items:
        path = os.path.relpath(item.path, config.rootpath / "tests")
        top = "s3" if item.path in with_s3 else path.partition(os.sep)[0]
        item.add_marker(pytest.mark.xdist_group(top if top in ("s3", "console") else path))
        ranks[item] = (*SLOWEST, top).index(top), _needs_s3(item)
    items.sort(key=ranks.get)


def _needs_s3(item):
    """As a fixture, or as a parameter that names it."""
    return "s3" in (*item.fixturenames, *re.findall(r"\w+", item.name))


@pytest.fixture(scope="session")
def postgres():
    from tests.support.postgres import find_binaries, running_postgres

    if not (binaries := find_binaries()):
        pytest.skip("PostgreSQL was not tested: install it (`apt install postgresql`)")
    with running_postgres(binaries) as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    return postgres.emptied()


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """Shared by all tests, so give each store a prefix of its own."""
    from tests.support.s3 import running_s3

    if not (weed := shutil.which("weed")):
        pytest.skip("S3 was not tested: put SeaweedFS's `weed` on the PATH (conda-forge has it)")
    with running_s3(weed, tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(autouse=True)
def early_s3(request):
    """For its first 15 seconds, SeaweedFS holds up some writes. Other tests can run meanwhile."""
    if request.node.get_closest_marker("xdist_group").args == ("s3",) and shutil.which("weed"):
        request.getfixturevalue("s3")


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/test.db"
    return request.getfixturevalue("postgres_url")


@pytest.fixture
def open_store(request, tmp_path):
    """Opens migrated stores on one data folder. Two of them are as two processes."""
    from logitd.settings import Settings
    from logitd.store.database.migrating import migrate
    from logitd.store.store import Store
    from tests.support.migrated import migrate_by_replay

    with ExitStack() as stack:

        def open_one(**settings):
            store = Store(Settings(**{"data_dir": tmp_path / "data", "niceness": 0, **settings}))
            # A test that names a database of its own may be about how migrating it fails.
            usual = "database_url" not in settings or "store" in request.fixturenames
            (migrate_by_replay if usual else migrate)(stack.enter_context(closing(store)).db)
            return store

        yield open_one


@pytest.fixture
def store(open_store, database_url):
    return open_store(database_url=database_url)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Shared by all tests, so give each model a name of its own."""
    from tests.support.servers import running_server

    with running_server(tmp_path_factory.mktemp("server"), "--workers", "2") as shared:
        yield shared


@pytest.fixture
def http(server):
    return server.http


@pytest.fixture
def start_server(tmp_path):
    """Starts private servers: `start_server("--workers", "0", max_columns=5)`."""
    from tests.support.servers import running_server

    folders = (tmp_path / f"server-{number}" for number in itertools.count())
    with ExitStack() as stack:
        yield lambda *arguments, **settings: stack.enter_context(
            running_server(next(folders), *arguments, **settings)
        )
