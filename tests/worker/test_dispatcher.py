import multiprocessing
import resource
import shutil
import threading
from contextlib import ExitStack

import psutil
import pytest

from logitd.errors import Refusal
from logitd.model.storage import load_model
from logitd.schemas.bodies import MOST_STACKED
from logitd.schemas.limits import Limits
from logitd.schemas.params import TrainParams
from logitd.schemas.reports.curves import LossCurve
from logitd.store import jobs, models, queue
from logitd.store.files import verified
from logitd.tables.stacking import stack
from logitd.training.monitor import Monitor
from logitd.training.pipeline import train
from logitd.worker.dispatcher import dispatching
from tests.api.tables import ENDLESS
from tests.support.samples import add_dataset, read, stored_files, submit
from tests.support.waiting import until


def ended(store, job):
    until(lambda: jobs.get(store, job.id).status in jobs.ENDED, seconds=90)
    return jobs.get(store, job.id)


def in_mid_fit(store, job, attempt=1):
    def fitting():
        found = jobs.get(store, job.id)
        assert found.status not in jobs.ENDED, found
        return found.attempt == attempt and found.progress and found.progress.iteration

    return until(fitting, seconds=90)


def test_two_dispatchers_finish_each_job_once(store, open_store, database_url):
    other, dataset = open_store(database_url=database_url), add_dataset(store)
    with dispatching(store, 2), dispatching(other, 1):
        submitted = [submit(store, dataset, name="churn", validation="none") for _ in range(8)]
        finished = [ended(store, job) for job in submitted]
        warm = ended(store, submit(store, dataset, initial_weights="churn:1", validation="none"))
    assert {(job.status, job.attempt) for job in [*finished, warm]} == {("succeeded", 1)}
    assert models.versions(store, "churn") == list(range(1, 9))
    assert load_model(models.content(store, warm.model)).classes == ("0", "1")
    assert jobs.loss(store, warm.id) == LossCurve.model_validate_json(
        models.finding(store, warm.model, "loss")
    )
    assert jobs.loss(store, warm.id).items[0].loss < jobs.loss(store, submitted[0].id).items[0].loss
    until(lambda: multiprocessing.active_children() == [])
    assert list(store.files.temporary.iterdir()) == []


def test_a_cancel_stops_the_fit_keeps_its_curve_and_frees_the_worker(open_store, database_url):
    store = open_store(database_url=database_url, express_seconds=0)
    with dispatching(store, 1):
        job, following = submit(store, **ENDLESS), submit(store)
        first = in_mid_fit(store, job)
        until(lambda: in_mid_fit(store, job) > first)
        jobs.cancel(store, job.id)
        assert ended(store, following).status == "succeeded"
    assert jobs.get(store, job.id).status == "cancelled"
    assert len(jobs.loss(store, job.id).items) > 1


def test_a_job_that_keeps_killing_its_process_fails_after_three_attempts(open_store):
    store = open_store(express_seconds=0)
    until(lambda: multiprocessing.active_children() == [])
    with dispatching(store, 1):
        job = submit(store, **ENDLESS)
        for attempt in (1, 2, 3):
            in_mid_fit(store, job, attempt)
            [child] = multiprocessing.active_children()
            child.kill()
        assert ended(store, job).error.code == "worker_lost"
        assert ended(store, submit(store)).status == "succeeded"


@pytest.mark.parametrize(
    ("limit", "code"),
    [({"max_job_seconds": 0.3}, "out_of_time"), ({"max_job_memory": "1MB"}, "out_of_memory")],
)
def test_a_job_past_a_limit_fails_at_once_with_that_reason(open_store, limit, code):
    store = open_store(**limit)
    with dispatching(store, 1):
        job = ended(store, submit(store, **ENDLESS))
    assert (job.status, job.attempt, job.error.code) == ("failed", 1, code)
    assert f"LOGITD_{next(iter(limit)).upper()}" in job.error.detail


def test_bad_data_fails_at_once_and_a_diverged_job_keeps_its_curve(open_store):
    store = open_store()
    orphan = submit(store)
    shutil.rmtree(stored_files(store)[0].parent)
    with dispatching(store, 1):
        one_class = ended(store, submit(store, add_dataset(store, "x,y\n1,a\n2,a\n2,a\n")))
        diverged = ended(store, submit(store, solver="gd", learning_rate=1e300))
    assert jobs.get(store, orphan.id).error.code == "not_found"
    assert (one_class.attempt, one_class.error.code) == (1, "invalid_target")
    assert (diverged.attempt, diverged.error.code) == (1, "diverged")
    assert jobs.loss(store, diverged.id).items


def test_a_queued_request_that_is_no_longer_valid_fails_by_name(open_store):
    store = open_store()
    params = TrainParams(target="y").model_copy(update={"tol": 1e9})
    queued = jobs.submit(store, params, [add_dataset(store)], None)
    with dispatching(store, 1):
        error = ended(store, queued).error
    assert (error.code, error.detail[:5]) == ("invalid_parameter", "`tol`")


def test_a_job_whose_lease_expires_is_taken_over(store, open_store, database_url):
    job = submit(store)
    queue.claim(open_store(database_url=database_url, lease_seconds=0.1))
    with dispatching(store, 1):
        job = ended(store, job)
    assert (job.status, job.attempt) == ("succeeded", 2)


def test_a_job_does_not_wait_for_ever_for_its_files(open_store, monkeypatch):
    def away(*_, **__):
        raise Refusal("unavailable", "The file store cannot be reached.")

    store = open_store(max_job_seconds=0.3)
    monkeypatch.setattr(store.files, "folder", away)
    with dispatching(store, 1):
        assert ended(store, submit(store)).error.code == "unavailable"


def test_a_job_outlasts_a_restart_of_the_database(postgres, postgres_url, open_store, monkeypatch):
    store, succeed, outages = open_store(database_url=postgres_url), queue.succeed, []

    def succeed_first_in_an_outage(*args):
        if not outages:
            outages.append(True)
            with postgres.away():
                return succeed(*args)
        return succeed(*args)

    monkeypatch.setattr(queue, "succeed", succeed_first_in_an_outage)
    job, following = submit(store), submit(store)
    stored = threading.Event()
    store.changes.subscribe("models", lambda: outages and stored.set())
    with dispatching(store, 1):
        assert stored.wait(90)
        finished = [ended(store, job), ended(store, following)]
    assert [(job.status, job.attempt) for job in finished] == [("succeeded", 1)] * 2


def test_a_stack_of_datasets_does_not_use_up_the_descriptors(open_store):
    store = open_store(express_seconds=0)
    stacked = [add_dataset(store) for _ in range(3)]
    before = psutil.Process().num_fds()
    with ExitStack() as folders:
        for dataset in stacked:
            folders.enter_context(verified.folder(store, dataset))
        assert psutil.Process().num_fds() == before
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (MOST_STACKED, hard))
    try:
        with dispatching(store, 1):  # Datasets in S3 do take one each.
            assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] >= min(2 * MOST_STACKED, hard)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


def test_a_fit_keeps_no_file_open_for_each_dataset_of_a_stack(tmp_path):
    """A child keeps the limit that the server started with, which may be 256."""
    one = read(tmp_path)
    table, params = stack({f"ds_{at}": one for at in range(80)}, {}), TrainParams(target="y")
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (psutil.Process().num_fds() + 20, hard))
    try:
        # So little memory that every part's arrays go to a mapped file.
        trained = train(table, params, Limits(), Monitor(), tmp_path, None, 2**16)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    assert trained.report.summary.fit.rows == 80 * one.profile.rows
