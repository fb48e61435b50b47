"""No job holds up a short one: not by running long, by waiting for S3, or by taking the memory."""

from contextlib import ExitStack

import psutil

from logitd.settings import Settings
from logitd.store import jobs, queue
from logitd.worker.dispatcher import dispatching
from tests.api.tables import ENDLESS
from tests.support.s3 import BUCKET
from tests.support.samples import CSV, add_dataset, submit
from tests.support.waiting import until
from tests.worker.test_dispatcher import ended, in_mid_fit


def state(store, job):
    found = jobs.get(store, job.id)
    return found.status, found.attempt


def test_a_short_job_overtakes_long_ones_that_are_as_small(open_store):
    store = open_store(express_seconds=2)
    dataset = add_dataset(store)
    with dispatching(store, 1):
        first, second, short = [submit(store, dataset, **each) for each in (ENDLESS, ENDLESS, {})]
        assert ended(store, short).status == "succeeded"
        assert state(store, first) == ("running", 1)
        assert state(store, second)[1] > 0
        jobs.cancel(store, first.id)
        until(lambda: state(store, second)[0] == "running")


def test_the_express_slot_takes_the_untried_and_smallest_and_gives_each_two_tries(store):
    size = len(CSV)
    texts = [CSV * 3, CSV + CSV.partition("\n")[2][:-1], CSV]
    large, medium, small = [submit(store, add_dataset(store, text)) for text in texts]
    tried = []
    while claim := queue.claim(store, up_to_size=2 * size):
        tried.append((claim.id, claim.express_share))
        queue.hand_back(store, claim)
    assert tried == [(job.id, share) for share in (0.25, 1) for job in (small, medium)]
    assert queue.claim(store, among=set()) is None
    assert queue.claim(store, among={medium.dataset, small.dataset}).id == medium.id
    assert queue.claim(store).id == large.id


def test_waiting_for_s3_holds_no_worker(s3, postgres_url, open_store, tmp_path, monkeypatch):
    monkeypatch.setattr("logitd.worker.run.DOWNLOAD_SECONDS", 0.1)
    settings = {"database_url": postgres_url, "store_url": f"s3://{BUCKET}/waiting"}
    with s3.behind_proxy() as far:
        for name, value in far.env.items():
            monkeypatch.setenv(name, value)
        elsewhere = open_store(**settings, data_dir=tmp_path / "elsewhere")
        store = open_store(**settings, express_seconds=0)
        waiting = [submit(elsewhere, validation="none") for _ in range(2)]
        at_hand = submit(store, validation="none")
        with ExitStack() as stall:
            stall.enter_context(far.proxy.stalled())
            with dispatching(store, 1):
                assert ended(store, at_hand).status == "succeeded"
                assert [state(store, job) for job in waiting] == [("running", 1), ("queued", 0)]
                stall.close()
                assert [ended(store, job).status for job in waiting] == ["succeeded"] * 2


def test_the_later_of_two_jobs_gives_way_until_there_is_memory(open_store):
    store = open_store(max_total_memory="1MB", express_seconds=0)
    with dispatching(store, 2):
        first = submit(store, **ENDLESS)
        in_mid_fit(store, first)
        second = submit(store, **ENDLESS)
        until(lambda: state(store, second) == ("queued", 1))
        reached = in_mid_fit(store, first)
        until(lambda: in_mid_fit(store, first) > reached)
        assert state(store, second) == ("queued", 1)
        jobs.cancel(store, first.id)
        in_mid_fit(store, second, attempt=2)


def test_the_default_limits_fit_the_container_and_leave_one_job_half(tmp_path, monkeypatch):
    size = min(psutil.virtual_memory().total, 2**31)
    (tmp_path / "memory.max").write_text(f"{size}\n")
    monkeypatch.setattr("logitd.settings.CONTAINER_MEMORY_FILES", [tmp_path / "memory.max"])
    settings = Settings()
    assert settings.max_total_memory + settings.model_cache_size < 0.75 * size
    assert settings.max_job_memory == settings.max_request_memory == size // 2
