import asyncio
import os
import time
from contextlib import ExitStack, closing
from pathlib import Path

import psutil
import pytest

from logitd.serving.pools import SMALL_TABLE_BYTES
from logitd.settings import Settings
from logitd.worker.helpers import Helpers
from tests.support.samples import refused
from tests.support.waiting import until
from tests.worker import work

MIB = 2**20
LARGE = SMALL_TABLE_BYTES + 1


@pytest.fixture
def helpers_with(tmp_path):
    with ExitStack() as stack:
        yield lambda **given: stack.enter_context(
            closing(Helpers(Settings(**{"niceness": 0, "data_dir": tmp_path, **given})))
        )


def run(helpers, function, *args):
    return asyncio.run(helpers.run(function, *args))


def test_calls_reuse_one_warm_process_at_low_priority(helpers_with):
    helpers = helpers_with(niceness=2)
    assert run(helpers, os.getpid) == run(helpers, os.getpid) != os.getpid()
    assert run(helpers, os.nice, 0) == min(os.nice(0) + 2, 19)


def test_calls_overlap_up_to_the_setting(helpers_with):
    helpers = helpers_with(helpers=2)

    async def many():
        return await asyncio.gather(*[helpers.run(work.hold, 0, 0.2, size=LARGE) for _ in range(4)])

    assert len(set(asyncio.run(many()))) == 2


def test_a_short_call_overtakes_and_one_that_proves_long_waits_until_its_deadline(helpers_with):
    helpers = helpers_with(helpers=1, express_seconds=0.1, helper_wait_seconds=0.2)

    async def behind_a_large_call():
        large = asyncio.create_task(helpers.run(time.sleep, 60, size=LARGE))
        await asyncio.sleep(0)
        assert await helpers.run(abs, -1) == 1
        with refused("unavailable") as caught:
            await helpers.run(time.sleep, 60)
        assert "LOGITD_HELPERS" in caught.value.detail
        assert not large.done()

    asyncio.run(behind_a_large_call())


def test_a_call_that_proves_long_goes_on_if_a_regular_slot_has_come_free(helpers_with, tmp_path):
    helpers = helpers_with(helpers=1, express_seconds=0.1)

    async def overlap():
        first = helpers.run(work.wait_for, tmp_path / "starts")
        await asyncio.gather(first, helpers.run(work.note_start, tmp_path / "starts", 1.2))

    asyncio.run(overlap())
    assert (tmp_path / "starts").read_text() == "."


def test_processes_share_the_total_memory_and_one_call_may_pass_it(helpers_with, tmp_path):
    one, other = [helpers_with(max_total_memory=50 * MIB) for _ in range(2)]

    async def overlap():
        first = asyncio.create_task(one.run(work.hold, 60 * MIB, 60))
        await asyncio.to_thread(until, lambda: list(tmp_path.glob("running/*/*")))
        with refused("unavailable") as caught:
            await other.run(work.hold, 30 * MIB, 60)
        assert "LOGITD_MAX_TOTAL_MEMORY" in caught.value.detail
        assert not first.done()

    asyncio.run(overlap())
    until(lambda: not list(tmp_path.glob("running/*/*")))
    assert run(other, work.hold, 60 * MIB, 0.2)


def test_errors_come_back_as_refusals_without_the_message_of_a_fault(helpers_with):
    helpers = helpers_with()
    with refused("invalid_cell") as caught:
        run(helpers, work.refuse)
    assert (caught.value.row, caught.value.column) == (3, "age")
    with refused("storage_full"):
        run(helpers, Path("/dev/full").write_bytes, b"x")
    with refused("internal_error") as caught:
        run(helpers, int, "Quillhaven")
    assert "Quillhaven" not in caught.value.detail


def test_a_call_past_its_time_is_stopped(helpers_with):
    helpers = helpers_with(max_request_seconds=0.1)
    with refused("out_of_time") as caught:
        run(helpers, time.sleep, 60)
    assert "LOGITD_MAX_REQUEST_SECONDS" in caught.value.detail


def test_a_call_past_its_memory_is_stopped_and_mapped_files_do_not_count(helpers_with, tmp_path):
    usage = psutil.Process(run(helpers_with(), os.getpid)).memory_info()
    helpers = helpers_with(max_request_memory=usage.rss - usage.shared + 40 * MIB)
    with refused("out_of_memory"):
        run(helpers, work.hold, 80 * MIB, 60)
    with (tmp_path / "large").open("wb") as file:
        file.truncate(80 * MIB)
    assert run(helpers, work.read_mapped, tmp_path / "large") == -1


def test_a_process_that_keeps_much_memory_is_replaced(helpers_with, monkeypatch):
    monkeypatch.setattr("logitd.worker.children.RETAINED_BYTES", 20 * MIB)
    helpers = helpers_with()
    assert run(helpers, work.hold, 40 * MIB, 0) != run(helpers, os.getpid)


def test_a_helper_killed_while_idle_or_busy_takes_nothing_else_down(helpers_with):
    helpers = helpers_with()
    idle = psutil.Process(run(helpers, os.getpid))
    idle.kill()
    until(lambda: not idle.is_running())
    assert run(helpers, abs, -1) == 1
    with refused("unavailable"):
        run(helpers, os._exit, 9)
    assert run(helpers, abs, -2) == 2


def test_a_frozen_helper_is_replaced(helpers_with, monkeypatch):
    monkeypatch.setattr("logitd.worker.children.FROZEN_SECONDS", 1)
    helpers = helpers_with()
    psutil.Process(run(helpers, os.getpid)).suspend()
    with refused("unavailable"):
        run(helpers, len, bytes(MIB))
    assert run(helpers, abs, -1) == 1


def test_a_caller_that_gives_up_stops_the_work(helpers_with, tmp_path):
    helpers, path = helpers_with(), tmp_path / "pid"

    async def give_up():
        call = asyncio.create_task(helpers.run(work.sleep_after_writing_pid, path))
        pid = await asyncio.to_thread(until, lambda: path.exists() and path.read_text())
        call.cancel()
        return int(pid)

    pid = asyncio.run(give_up())
    until(lambda: not psutil.pid_exists(pid))
