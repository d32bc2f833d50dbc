"""The threads of one computation, its memory, its cluster if it has one, and its time limit."""

import math
import time
import weakref
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError
from functools import partial
from itertools import chain, pairwise
from numbers import Integral
from queue import SimpleQueue
from threading import Thread
from typing import Any, Self, TypeVar

import joblib

from graphfit.kernels.arena import Arena
from graphfit.kernels.native_threads import serial_blas as serial_blas

_Result = TypeVar("_Result")

# About this many multiply-adds make a task worth handing to another thread,
_LEAST_TASK_WORK = 300_000
# and this many are done quickly enough that Ctrl-C does not have to wait.
_MOST_TASK_WORK = 100_000_000
_MOST_THREADS_A_CORE = _MOST_SHARES = 8


def thread_count(n_jobs: int | None) -> int:
    """Resolve `n_jobs`: None and -1 mean every core, -2 all but one, and so on."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be a number of threads, or -1 for all, not {n_jobs!r}.")
    cores = joblib.cpu_count()
    if n_jobs is None:
        return cores
    if n_jobs < 0:
        return max(1, cores + 1 + int(n_jobs))
    return min(int(n_jobs), _MOST_THREADS_A_CORE * cores)


def _serve(calls: SimpleQueue[Callable[[], None] | None]) -> None:
    while call := calls.get():
        call()
        del call  # it holds the tasks' arrays
    calls.put(None)  # for the next helper


class Workers:
    """Runs short tasks, which release the GIL, on the calling thread and its helpers."""

    def __init__(
        self, n_jobs: int | None = None, time_limit: float | None = None, client: Any = None
    ) -> None:
        if client is not None and not hasattr(client, "scatter"):
            raise ValueError(f"client must be a dask.distributed.Client, not {client!r}.")
        self.client = client
        self.count = thread_count(n_jobs)
        self._start = time.perf_counter()
        self._time_limit = math.inf if time_limit is None else time_limit
        # Most tasks take under a millisecond, and an executor is slow to hand one over.
        self._calls: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._helpers: list[Thread] = []
        self._dismiss = weakref.finalize(self, self._calls.put, None)
        self._has_failed = False
        self.arena = Arena()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *exception: object) -> None:
        self._has_failed = kind is not None
        self._dismiss()
        for helper in self._helpers:
            helper.join()
        self.arena.release()

    @property
    def seconds(self) -> float:
        """Time since the computation began."""
        return time.perf_counter() - self._start

    @property
    def out_of_time(self) -> bool:
        """Whether the time limit has passed."""
        return self.seconds >= self._time_limit

    def run(self, function: Callable[..., Any], tasks: Sequence[tuple[Any, ...]]) -> None:
        """Call `function` with each task's arguments, in any order, and wait for all."""
        if self._has_failed:  # a long task on a helper ends here, so that Ctrl-C need not wait
            raise CancelledError
        if (n_threads := min(self.count, len(tasks))) < 2:
            for task in tasks:
                function(*task)
            return
        waiting, ranks = dict(enumerate(tasks)), dict.fromkeys(range(1, n_threads), True)
        outcomes: SimpleQueue[BaseException | None] = SimpleQueue()

        def drain(rank: int) -> None:
            # A thread begins with its own share, which it may still have in its cache.
            own = rank * len(tasks) // n_threads
            try:
                for place in chain(range(own, len(tasks)), reversed(range(own))):
                    if (task := waiting.pop(place, None)) is not None:
                        function(*task)
            finally:
                waiting.clear()  # after Ctrl-C or an error, no other thread starts a task

        def join_in(rank: int) -> None:
            if ranks.pop(rank, False):
                try:
                    drain(rank)
                    outcomes.put(None)
                except BaseException as error:
                    outcomes.put(error)

        while len(self._helpers) < n_threads - 1:
            helper = Thread(target=_serve, args=[self._calls], name="graphfit", daemon=True)
            helper.start()
            self._helpers.append(helper)
        for rank in range(1, n_threads):
            self._calls.put(partial(join_in, rank))
        drain(0)
        for rank in range(1, n_threads):
            # A helper that has not begun by now is not waited for.
            if not ranks.pop(rank, False) and (error := outcomes.get()):
                raise error

    def map(self, function: Callable[..., _Result], *columns: Iterable[Any]) -> list[_Result]:
        """As the built-in `map`, on the threads."""
        tasks, results = list(zip(*columns, strict=True)), dict[int, _Result]()

        def call(place: int) -> None:
            results[place] = function(*tasks[place])

        self.run(call, [(place,) for place in range(len(tasks))])
        return [results[place] for place in range(len(tasks))]

    def shares(self, size: int, work: int) -> list[tuple[int, int]]:
        """Ranges that cover ``range(size)``, for tasks that each need their own large array."""
        count = max(1, min(self.count, _MOST_SHARES, work // _LEAST_TASK_WORK))
        return list(pairwise(size * share // count for share in range(count + 1)))

    def split(self, function: Callable[..., Any], size: int, work: int, *arguments: Any) -> None:
        """Call ``function(start, stop, *arguments)`` on ranges that cover ``range(size)``.

        `work` is the rough number of multiply-adds in all.
        """
        pieces = max(min(2 * self.count, work // _LEAST_TASK_WORK), work // _MOST_TASK_WORK + 1)
        pieces = max(1, min(pieces, size))
        bounds = [size * piece // pieces for piece in range(pieces + 1)]
        self.run(function, [(*bounds[piece : piece + 2], *arguments) for piece in range(pieces)])
