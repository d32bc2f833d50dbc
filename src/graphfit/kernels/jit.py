"""How graphfit's loops are compiled."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba
from numba.core import event

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    options |= {"error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}
    return numba.njit(**options)(function)


def _cached(compiled: Any) -> Any:
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        compiled.enable_caching()
    return compiled


def kernel(function: _Function) -> _Function:
    """Compile on first use, cache on disk, and release the GIL while running.

    Kernels run on plain Python threads. Numba's own thread pools can abort the process after a
    fork, or when two threads use them at once.
    """
    return _cached(_compile(function, nogil=True))


def bare_kernel(function: _Function) -> _Function:
    """A `kernel` that allocates nothing, and so counts no references to shared arrays."""
    return _cached(_compile(function, nogil=True, _nrt=False))


def inlined(function: _Function) -> _Function:
    """Compile a helper that allocates nothing into the kernels that call it."""
    return _compile(function, forceinline=True, no_cpython_wrapper=True, _nrt=False)


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's decorator for generating code. Callers leave out the first argument."""
    return numba.extending.intrinsic(definition)


class _CompileNotice(event.Listener):
    """Explains the wait, once, when a kernel is not in the cache."""

    given = False

    def on_start(self, started: event.Event) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if not self.given and module.startswith("graphfit."):
            self.given = True
            logging.getLogger("graphfit").warning(
                "graphfit is compiling its kernels for this machine. Later runs reuse them."
            )

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
