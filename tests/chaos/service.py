"""API processes and workers, with a proxy between them and each of PostgreSQL and S3."""

from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from logitd.settings import Settings
from logitd.store.store import Store
from tests.chaos.events import unreliable
from tests.support.postgres import Postgres
from tests.support.proxy import Proxy, running_proxy
from tests.support.receiver import Receiver, running_receiver
from tests.support.s3 import BUCKET, S3
from tests.support.servers import Program, Server, running


@dataclass
class Service:
    servers: list[Server]
    workers: list[Program]
    operator: Store
    """The database as `logitd keys` reaches it, from another process."""
    lease_seconds: float
    postgres: Postgres | None
    database_proxy: Proxy | None
    s3: S3 | None
    receiver: Receiver


@contextmanager
def running_service(folder, postgres, s3, servers, workers, **settings):
    """Without `postgres` and `s3`, all share a data folder. With them, nothing else."""
    settings |= {"api_key": "admin"}
    direct, proxy = {"data_dir": folder / "data"}, None
    with ExitStack() as stack:
        receiver = stack.enter_context(running_receiver(unreliable(seed=0)))
        settings |= receiver.settings | {"webhook_timeout_seconds": 1}
        if postgres:
            direct["database_url"] = postgres.emptied()
            proxy = stack.enter_context(running_proxy(postgres.port))
            s3 = stack.enter_context(s3.behind_proxy())
            settings["database_url"] = postgres.url.replace(f":{postgres.port}/", f":{proxy.port}/")
            settings["store_url"] = f"s3://{BUCKET}/{folder.name}"
        else:
            settings |= direct
        trainers = [
            Program(folder / f"worker-{n}", "worker", "--workers", 1, **settings)
            for n in range(workers)
        ]
        apis = [Server(folder / f"api-{n}", "--workers", "0", **settings) for n in range(servers)]
        for program in trainers + apis:
            program.env |= s3.env if s3 else {}
            stack.enter_context(running(program))
        for api in apis:
            stack.callback(api.http.close)
        operator = stack.enter_context(closing(Store(Settings(**direct))))
        yield Service(
            apis, trainers, operator, settings["lease_seconds"], postgres, proxy, s3, receiver
        )
