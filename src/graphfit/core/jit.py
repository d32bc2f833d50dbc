"""How graphfit's loops are compiled."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba
from numba.core import event

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile on first use, cache on disk, and release the GIL while running.

    Kernels run on plain Python threads. Numba's own thread pools can abort the process after a
    fork, or when two threads use them at once.
    """
    compiled: Any = numba.njit(
        nogil=True, error_model="numpy", no_cfunc_wrapper=True, fastmath={"contract"}
    )(function)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        compiled.enable_caching()
    return compiled


def inlined(function: _Function) -> _Function:
    """Compile a small helper into the kernels that call it."""
    compiled: Any = numba.njit(
        forceinline=True,
        error_model="numpy",
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        fastmath={"contract"},
    )(function)
    return compiled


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
