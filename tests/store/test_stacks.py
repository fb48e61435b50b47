from logitd.schemas.problems import Problem
from logitd.store import datasets, jobs, models, queue
from logitd.store.jobs import Idempotency
from logitd.worker.dispatcher import dispatching
from tests.support.s3 import BUCKET
from tests.support.samples import CSV, add_dataset, refused, submit
from tests.support.waiting import until


def test_a_job_needs_every_dataset_of_its_stack(store):
    ids, once = [add_dataset(store), add_dataset(store)], Idempotency("key", "request")
    with refused("not_found"):
        submit(store, [*ids, "ds_absent"])
    assert submit(store, ids, once).datasets == ids
    for id in ids:
        with refused("in_use"):
            datasets.delete(store, id)
    queue.fail(store, queue.claim(store), Problem.of("unavailable", "It is away."))
    datasets.delete(store, ids[1])
    assert jobs.replay(store, once) is None


def test_a_stack_is_as_small_as_its_datasets_together(store):
    job = submit(store, [add_dataset(store), add_dataset(store)])
    assert queue.claim(store, up_to_size=2 * len(CSV) - 1) is None
    assert queue.claim(store, up_to_size=2 * len(CSV)).id == job.id


def test_a_worker_fetches_each_dataset_and_copies_none(open_store, s3_environment, tmp_path):
    shared = {"database_url": f"sqlite:///{tmp_path}/db", "store_url": f"s3://{BUCKET}/stacks"}
    api = open_store(**shared)
    worker = open_store(**shared, data_dir=tmp_path / "worker", dataset_cache_size=1)
    ids = [add_dataset(api), add_dataset(api, CSV.replace(",", ";").replace(".", ","))]
    job = submit(api, ids, validation="none")
    with dispatching(worker, 1):
        until(lambda: jobs.get(api, job.id).finished_at, 100)
    model = models.get(api, jobs.get(api, job.id).model)
    assert (model.fit.rows, model.datasets) == (120, ids)
    assert len(datasets.page(api, 10, None).items) == 2
