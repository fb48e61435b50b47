from datetime import UTC, datetime, timedelta

from logitd.schemas.bodies import TrainFields
from logitd.schemas.problems import Problem
from logitd.store import datasets, jobs, models, queue
from logitd.store.jobs import Idempotency
from tests.support.samples import (
    SNAPSHOT,
    add_dataset,
    draft,
    model_page,
    packed,
    refused,
    stored_files,
    submit,
    together,
)
from tests.support.waiting import until


def expire(store):
    return until(lambda: queue.requeue_expired(store))


def test_a_job_goes_from_queued_to_its_model(store):
    job = submit(store, name="churn")
    assert jobs.get(store, job.id) == job
    assert abs(job.created_at - datetime.now(UTC)) < timedelta(minutes=5)
    assert jobs.census(store)[0]["queued"] == 1

    claim = queue.claim(store)
    assert queue.renew(store, claim, SNAPSHOT)
    running = jobs.get(store, job.id)
    assert (running.status, running.attempt, running.progress.stage) == ("running", 1, "fitting")
    assert jobs.loss(store, job.id).items[0].iteration == 3

    assert queue.succeed(store, claim, packed(), SNAPSHOT)
    model = models.get(store, "churn:1")
    assert (model.job, model.dataset) == (job.id, job.dataset)
    assert jobs.get(store, job.id).model == model.id
    assert [found.id for found in jobs.page(store, 5, None, "succeeded", "churn").items] == [job.id]
    assert jobs.page(store, 5, None, "queued").items == []
    with refused("job_finished"):
        jobs.cancel(store, job.id)

    jobs.delete(store, job.id)
    with refused("not_found"):
        jobs.get(store, job.id)
    assert models.get(store, "churn").id == model.id


def test_only_the_given_training_parameters_are_stored(store):
    jobs.submit(store, TrainFields(target="y", delimiter=";", degree=2), [add_dataset(store)])
    assert queue.claim(store).params == '{"target":"y","degree":2}'


def test_workers_that_claim_together_never_share_a_job(store, other):
    dataset = add_dataset(store)
    submitted = [submit(store, dataset).id for _ in range(20)]

    def drain(source):
        return lambda: [claim.id for claim in iter(lambda: queue.claim(source), None)]

    claimed = together(*map(drain, [store, other] * 2))
    assert sorted(job for some in claimed for job in some) == sorted(submitted)
    assert all(some == sorted(some, key=submitted.index) for some in claimed)


def test_a_worker_that_wakes_after_its_lease_cannot_write(store, open_store, database_url):
    frozen = open_store(database_url=database_url, lease_seconds=0.001)
    job = submit(store)
    late = queue.claim(frozen)
    expire(store)
    current = queue.claim(store)
    assert queue.requeue_expired(store) == []

    assert not queue.renew(frozen, late, SNAPSHOT)
    assert not queue.fail(frozen, late, Problem.of("diverged", "No."))
    assert not queue.hand_back(frozen, late)
    finished = together(
        lambda: queue.succeed(frozen, late, packed(), SNAPSHOT),
        lambda: queue.succeed(store, current, packed(), SNAPSHOT),
    )
    assert finished == [False, True]
    assert jobs.get(store, job.id).attempt == 2
    assert len(model_page(store, 5, None).items) == 1


def test_three_lost_workers_fail_a_job_and_restarts_do_not_count(open_store, database_url):
    store = open_store(database_url=database_url, lease_seconds=0.001)
    job = submit(store)
    for _ in range(4):
        assert queue.hand_back(store, queue.claim(store))
    assert queue.lose(store, queue.claim(store))
    for status in ("queued", "failed"):
        queue.claim(store)
        expire(store)
        assert jobs.get(store, job.id).status == status
    error = jobs.get(store, job.id).error
    assert (error.code, error.job) == ("worker_lost", job.id)


def test_a_cancel_that_races_the_finish_leaves_a_model_or_a_cancellation(store, other):
    dataset, model = add_dataset(store), packed()
    for _ in range(10):
        job = submit(store, dataset)
        claim = queue.claim(store)
        finished, cancelled = together(
            lambda claim=claim: queue.succeed(store, claim, model, SNAPSHOT),
            lambda job=job: jobs.cancel(other, job.id).status,
        )
        stored = job.id in [found.job for found in model_page(store, 20, None).items]
        assert (finished, cancelled, stored) in [
            (True, "job_finished", True),
            (False, "cancelled", False),
        ]


def test_a_cancelled_job_keeps_its_curve_and_frees_its_dataset(store):
    job = submit(store)
    queue.renew(store, queue.claim(store), SNAPSHOT)
    with refused("in_use"):
        datasets.delete(store, job.dataset)
    with refused("in_use"):
        jobs.delete(store, job.id)
    assert jobs.cancel(store, job.id) == jobs.cancel(store, job.id)
    assert jobs.get(store, job.id).error.code == "job_cancelled"
    assert jobs.loss(store, job.id).items
    datasets.delete(store, job.dataset)


def test_a_dataset_deleted_during_a_submit_is_either_kept_or_never_used(store, other):
    for _ in range(5):
        dataset = add_dataset(store)
        outcome = together(
            lambda dataset=dataset: submit(store, dataset).status,
            lambda dataset=dataset: datasets.delete(other, dataset),
        )
        assert outcome in [["queued", "in_use"], ["not_found", None]]


def test_retries_that_arrive_together_make_one_job_and_one_dataset(store, other):
    key = Idempotency("order\0 17", "same request")
    assert jobs.replay(store, key) is None

    def send(source):
        with draft(source) as new:
            return submit(source, new, key).id

    [job] = set(together(*[lambda source=source: send(source) for source in [store, other] * 2]))
    assert jobs.replay(store, key).id == job
    assert len(datasets.page(store, 5, None).items) == 1
    assert len({path.parent for path in stored_files(store)}) == 1
    with refused("idempotency_mismatch"):
        submit(store, idempotency=Idempotency(key.key, "another request"))


def test_submits_that_race_for_the_last_place_respect_the_queue_limit(open_store, database_url):
    stores = [open_store(database_url=database_url, max_queued_jobs=2) for _ in range(2)]
    store, dataset = stores[0], add_dataset(stores[0])
    outcomes = together(*[lambda s=s: submit(s, dataset).status for s in stores * 3])
    assert sorted(outcomes) == ["queue_full"] * 4 + ["queued"] * 2

    before = stored_files(store)
    with draft(store) as new, refused("queue_full"):
        submit(store, new)
    assert stored_files(store) == before
    queue.claim(store)
    assert submit(store, dataset).status == "queued"


def test_a_job_starts_from_the_version_that_its_reference_named_then(store):
    first = models.add(store, packed(), "base")
    submit(store, initial_weights="base")
    models.add(store, packed(), "base")
    with refused("in_use"):
        models.delete(store, "base:1")
    assert queue.claim(store).start_model == first.id
    with refused("not_found"):
        submit(store, initial_weights="absent")


def test_a_repeat_tries_again_only_where_the_server_was_at_fault(store):
    def failed(key, code):
        job = submit(store, idempotency=(once := Idempotency(key, "request")))
        queue.fail(store, queue.claim(store), Problem.of(code, "It failed."))
        return job, once

    _, once = failed("a", "invalid_target")
    assert jobs.replay(store, once).status == "failed"
    job, once = failed("b", "unavailable")
    datasets.delete(store, job.dataset)
    assert jobs.replay(store, once) is None, "it takes a new job"
    job, once = failed("c", "unavailable")
    repeats = together(*[lambda: jobs.replay(store, once)] * 3)
    assert {(each.id, each.status, each.error) for each in repeats} == {(job.id, "queued", None)}
    assert (queue.claim(store).attempt, queue.claim(store)) == (2, None)
