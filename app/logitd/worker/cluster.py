"""A table's parts on a Dask cluster, where each worker holds the shards of some.

A round sends one function to every worker and adds up what comes back. When one dies, Dask makes
its shards again on another, from the store.
"""

import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial, reduce
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

import dask
import numpy as np
from distributed import Client, Future, KilledWorker
from distributed.client import FutureCancelledError

from logitd.core.arrays import Integers
from logitd.core.design.blocks import Block, Blocks, add
from logitd.errors import Refusal
from logitd.schemas.models import ClusterUse
from logitd.tables.storage.table import Part
from logitd.training.inputs.shards import Shards, Shares
from logitd.worker.resident import Resident, call, load_shards

Result = TypeVar("Result")


class ClusterShards(Shards):
    def __init__(
        self, client: Client, folder_urls: Mapping[Path, str], parts: Sequence[Part]
    ) -> None:
        super().__init__(parts)
        self._client = client
        workers = sorted(client.nthreads())[: len(parts)]
        edges = [len(parts) * index // len(workers) for index in range(len(workers) + 1)]
        self.use = ClusterUse(workers=len(workers), rounds=0, bytes_moved=0)
        self._spans = [slice(*ends) for ends in pairwise(edges)]
        self._shards = []
        for worker, span in zip(workers, self._spans, strict=True):
            recipe = (load_shards, folder_urls, parts[span])
            shards = self._submit(Resident.of, recipe, workers=[worker], allow_other_workers=True)
            self._shards.append(shards)

    def map(self, function: Callable[..., Result], shares: Shares, *args: Any) -> list[Result]:
        calls = [("map", function, shares[span], *args) for span in self._spans]
        return [result for results in self.round(self._shards, calls) for result in results]

    def blocks(self, function: Callable[..., Block], shares: Shares, *args: Any) -> Blocks:
        calls = [("blocks", function, shares[span], *args) for span in self._spans]
        pairs = zip(calls, self._shards, strict=True)
        return _ClusterBlocks(self, [self._submit(Resident.made_by, *pair) for pair in pairs])

    def round(self, residents: Sequence[Future], calls: Sequence[tuple[Any, ...]]) -> list[Any]:
        """What each resident answers to its call: a method's name, then the arguments."""
        pairs = zip(calls, residents, strict=True)
        answers = self._gather([self._submit(call, *pair) for pair in pairs])
        self.use.rounds += 1
        self.use.bytes_moved += sum(map(len, answers))
        results = [pickle.loads(answer) for answer in answers]
        for result in results:
            if isinstance(result, Refusal):
                raise result
        return results

    def _gather(self, futures: list[Future]) -> list[bytes]:
        """A round may take any time, while the scheduler answers and has a worker."""
        gather = partial(self._client.gather, futures, asynchronous=True)
        while True:
            try:
                answers: list[bytes] = self._client.sync(gather, callback_timeout=_timeout())
                return answers
            except TimeoutError:
                if any(future.status == "error" for future in futures):
                    raise
                _require_a_worker(self._client)

    def _submit(
        self, task: Callable[..., Any], message: Any, *inputs: Future, **where: Any
    ) -> Future:
        # As bytes it can be counted, and Dask cannot mistake a tuple in it for a task.
        packed = pickle.dumps(message)
        self.use.bytes_moved += len(packed)
        return self._client.submit(task, packed, *inputs, pure=False, **where)


class _ClusterBlocks:
    def __init__(self, cluster: ClusterShards, residents: Sequence[Future]) -> None:
        self._cluster = cluster
        sizes = cluster.round(residents, [("__getattribute__", "rows")] * len(residents))
        self._residents = [each for each, rows in zip(residents, sizes, strict=True) if rows]
        self._edges = np.cumsum([0, *filter(None, sizes)])

    @property
    def rows(self) -> int:
        return int(self._edges[-1])

    def sum(self, function: Callable[..., Result], *args: Any) -> Result:
        total: Result = reduce(add, self._ask_all("sum", function, *args))
        return total

    def map(self, function: Callable[..., Result], *args: Any) -> list[Result]:
        return [result for some in self._ask_all("map", function, *args) for result in some]

    def take(self, rows: Integers) -> Block:
        shares = np.split(rows, np.searchsorted(rows, self._edges[1:-1]))
        calls = [("take", share - start) for share, start in zip(shares, self._edges, strict=False)]
        return Block.stack(self._cluster.round(self._residents, calls))

    def _ask_all(self, *message: Any) -> list[Any]:
        return self._cluster.round(self._residents, [message] * len(self._residents))


@contextmanager
def on_cluster(
    address: str, folder_urls: Mapping[Path, str], parts: Sequence[Part]
) -> Iterator[ClusterShards]:
    """Each URL is where Dask's workers find that folder's parts: a shared one, or `s3://...`."""
    # Labels travel once with each fit, which Dask would warn of as a large graph.
    quiet = {"distributed.admin.large-graph-warning-threshold": "100 GB"}
    try:
        with (
            dask.config.set(quiet),
            _connect(address) as client,
        ):
            _require_a_worker(client)
            yield ClusterShards(client, folder_urls, parts)
    except KilledWorker as error:
        detail = (
            "Dask's workers kept dying on this job. Give them more memory, or add more of them."
        )
        raise Refusal("worker_lost", detail) from error
    except (OSError, FutureCancelledError) as error:
        detail = (
            "The Dask cluster at LOGITD_DASK_ADDRESS cannot be reached, has no workers, or cannot "
            "read the store. Train again once it is back."
        )
        raise Refusal("unavailable", detail) from error


def _timeout() -> float:
    """Dask's own setting, which is 30 seconds by default."""
    return float(dask.utils.parse_timedelta(dask.config.get("distributed.comm.timeouts.connect")))


def _connect(address: str) -> Client:
    """Dask's timeout does not cover a scheduler that accepts the connection and says nothing."""
    pool = ThreadPoolExecutor(1)
    connecting = pool.submit(Client, address, set_as_default=False)
    pool.shutdown(wait=False)
    try:
        return connecting.result(_timeout())
    except TimeoutError:
        connecting.add_done_callback(lambda late: late.exception() or late.result().close())
        raise


def _require_a_worker(client: Client) -> None:
    waiting = partial(client.wait_for_workers, 1)
    client.sync(waiting, callback_timeout=_timeout())
