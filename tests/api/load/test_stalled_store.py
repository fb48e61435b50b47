"""A silent S3 endpoint holds up only the requests that need it."""

from concurrent.futures import ThreadPoolExecutor

from logitd.store import aliases, keys
from tests.api.tables import CUSTOMER, as_csv, customers, ok, train
from tests.support.s3 import BUCKET
from tests.support.servers import Server, running
from tests.support.waiting import until

UPLOADS = 35


def test_revocations_and_alias_moves_overtake_stalled_uploads(
    s3, postgres_url, open_store, tmp_path
):
    other_process = open_store(database_url=postgres_url)
    key, secret = keys.create(other_process, "predict")
    settings = {"database_url": postgres_url, "store_url": f"s3://{BUCKET}/stalled"}
    server = Server(tmp_path / "api", **settings, api_key="admin", store_timeout_seconds=200)
    table = as_csv(customers(20))

    def ask(**request):
        return http.get("/models/churn/predict", params=CUSTOMER, **request)

    with s3.behind_proxy() as far, server.http as http, ThreadPoolExecutor(UPLOADS) as pool:
        server.env |= far.env
        with running(server):
            for seed in (1, 2):
                train(http, customers(seed=seed), name="churn", validation="none")
            with_key = {"Authorization": f"Bearer {secret}"}
            assert ok(ask(headers=with_key))["version"] == 2

            with far.proxy.stalled():
                uploads = [
                    pool.submit(http.post, "/datasets", content=table) for _ in range(UPLOADS)
                ]
                until(lambda: len(list(server.data_dir.rglob("table"))) == UPLOADS, 90)
                until(lambda: far.proxy.holding)
                keys.revoke(other_process, key.id)
                aliases.move(other_process, "churn", "live", 1)
                until(lambda: ask(headers=with_key).status_code == 401)
                until(lambda: ok(ask())["version"] == 1)
                ok(http.put("/models/churn/aliases/live", json={"version": 2}))
                assert not any(upload.done() for upload in uploads)
            assert {upload.result().status_code for upload in uploads} == {201}
