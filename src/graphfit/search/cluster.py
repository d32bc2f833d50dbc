"""Dealing the rounds of a scan out to a Dask cluster."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError
from itertools import cycle
from typing import Any

import numpy as np

from graphfit.core.arrays import Floats, Integers
from graphfit.kernels.arena import Arena
from graphfit.kernels.workers import Workers
from graphfit.search.lists import Lists, insert_all
from graphfit.search.scoring import Query

ScanRounds = Callable[[Query, int, Lists, int, Iterable[int]], None]

_TASKS_PER_THREAD = 4
_MOST_ATTEMPTS = 3
_POLL_SECONDS = 0.5
# With no worker for this long, the cluster is taken to be gone.
_WORKER_WAIT_SECONDS = 60


class Cluster:
    """The workers of a Dask client, each with its own copy of the points."""

    def __init__(self, v: Floats, n_columns: int, workers: Workers) -> None:
        self._v, self._n_columns, self._workers = v, n_columns, workers
        self._client = workers.client
        self._sent_points: Any = None

    @property
    def n_threads(self) -> int:
        """How many tasks the cluster runs at once."""
        return len(self._threads())

    def _threads(self) -> list[str | None]:
        """The address of each thread's worker."""
        try:
            self._client.wait_for_workers(1, timeout=_WORKER_WAIT_SECONDS)
        except TimeoutError as error:
            raise ConnectionError("The Dask cluster has no workers. Start some.") from error
        counts = self._client.nthreads()
        return [address for address, count in counts.items() for _ in range(count)] or [None]

    def scan(self, scan_rounds: ScanRounds, query: Query, found: Lists, n_blocks: int) -> bool:
        """Add the pairs of every round but the first to `found`. Return False if time ran out."""
        n_tasks = min(_TASKS_PER_THREAD * self.n_threads, n_blocks - 1)
        shares = [range(first, n_blocks, n_tasks) for first in range(1, n_tasks + 1)]
        for _ in range(_MOST_ATTEMPTS):
            if not shares or self._workers.out_of_time:
                break
            shares = self._attempt(scan_rounds, query, found, n_blocks, shares)
        if shares and not self._workers.out_of_time:
            raise ConnectionError(
                f"The Dask cluster lost part of a scan {_MOST_ATTEMPTS} times. "
                "Check that its workers stay up and have enough memory."
            )
        return not shares

    def _attempt(
        self,
        scan_rounds: ScanRounds,
        query: Query,
        found: Lists,
        n_blocks: int,
        shares: list[range],
    ) -> list[range]:
        """Return the shares that are left. Dask reruns lost tasks, but cannot remake lost data."""
        from distributed import wait

        client = self._client
        rest = _Parcel(query._replace(u=None if query.same else query.u, v=None), found.last.copy())  # type: ignore[arg-type]
        if self._sent_points is None or self._sent_points.status != "finished":
            self._sent_points = self._send(self._v)
        if self._sent_points is None or (sent := self._send(rest)) is None:
            return shares
        shared = scan_rounds, self._sent_points, self._n_columns, sent, found.length
        # Left alone, Dask would keep the tasks on the one worker that holds their data.
        places = cycle(self._threads())
        options = {"pure": False, "allow_other_workers": True}
        running = {
            client.submit(_scan_share, *shared, n_blocks, share, workers=place, **options): share
            for share, place in zip(shares, places, strict=False)
        }
        lost = []
        try:
            while running and not self._workers.out_of_time:
                try:
                    wait(list(running), timeout=_POLL_SECONDS, return_when="FIRST_COMPLETED")
                except (TimeoutError, CancelledError):
                    self._threads()  # raises if no worker is left
                for future in [future for future in running if future.done()]:
                    share = running.pop(future)
                    try:
                        insert_all(found, *future.result())
                    except CancelledError:
                        lost.append(share)
        finally:
            client.cancel(list(running))
        return [*lost, *running.values()]

    def _send(self, data: Any) -> Any:
        """A future for `data` on one worker, or None if that worker was lost meanwhile.

        The others fetch it as their tasks need it. Dask's broadcast does not survive a lost worker.
        """
        self._threads()
        try:
            return self._client.scatter([data], hash=False)[0]
        except OSError:
            time.sleep(_POLL_SECONDS)  # for the scheduler to notice
            return None


class _Parcel:
    """What changes from scan to scan. Dask would take a tuple apart."""

    def __init__(self, query: Query, last: Integers) -> None:
        self.query, self.last = query, last


def _scan_share(
    scan_rounds: ScanRounds,
    v: Floats,
    n_columns: int,
    parcel: _Parcel,
    count: int,
    n_blocks: int,
    rounds: range,
) -> tuple[Integers, Integers]:
    query = parcel.query._replace(u=v if parcel.query.same else parcel.query.u, v=v)
    found = Lists.filled(parcel.last, count, Arena())
    scan_rounds(query, n_columns, found, n_blocks, rounds)
    points, places = np.nonzero(found.keys[:, :count] < parcel.last[:, None])
    return points.astype(np.int32), found.keys[points, places]
