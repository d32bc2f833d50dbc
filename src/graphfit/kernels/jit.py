"""How graphfit's loops are compiled."""

import gc
import os
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.core import config, event, types
from numba.core.compiler_lock import global_compiler_lock

from graphfit.kernels.cache import KernelCache, record_source
from graphfit.kernels.first_run import on_compiling

_Function = TypeVar("_Function", bound=Callable[..., Any])
# The lean compiler leans on Numba's insides, so any other version compiles in its own way.
_TESTED = (0, 68)


def _lean_compiler(*arguments: Any) -> Any:
    from graphfit.kernels.compiler import LeanCompiler

    return LeanCompiler(*arguments)


def _lean_jit(function: Any, **options: Any) -> Any:
    options["_nrt"] = False
    if numba.version_info.short != _TESTED:
        return numba.njit(**options)(function)
    options["pipeline_class"] = _lean_compiler
    compiled = numba.njit(**options)(function)
    # Numba would compile a helper again for each constant that it is passed.
    template = compiled.get_call_template
    compiled.get_call_template = lambda given, named: template(
        [*map(types.unliteral, given)], named
    )
    return compiled


def _compile(jit: Callable[..., Any], function: Callable[..., Any], **options: Any) -> Any:
    if config.DISABLE_JIT:
        return _refuse
    record_source(function.__module__)
    options |= {"error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}
    return jit(function, **options)


def _refuse(*arguments: Any, **options: Any) -> None:
    raise ValueError("graphfit's kernels cannot run uncompiled. Unset NUMBA_DISABLE_JIT.")


def _cached(compiled: Any) -> Any:
    if compiled is not _refuse:
        compiled._cache = KernelCache(compiled.py_func)
    return compiled


def kernel(function: _Function) -> _Function:
    """Compile on first use, cache on disk, and release the GIL while running.

    Kernels run on plain Python threads. Numba's own thread pools can abort the process after a
    fork, or when two threads use them at once.
    """
    return _cached(_compile(numba.njit, function, nogil=True))


def bare_kernel(function: _Function) -> _Function:
    """A `kernel` that allocates nothing, and so counts no references to shared arrays."""
    return _cached(_compile(_lean_jit, function, nogil=True))


def inlined(function: _Function) -> _Function:
    """Compile a helper that allocates nothing into the kernels that call it."""
    return _compile(_lean_jit, function, forceinline=True, no_cpython_wrapper=True)


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's decorator for generating code. Callers leave out the first argument."""
    record_source(definition.__module__)
    return numba.extending.intrinsic(definition)


class _CompileListener(event.Listener):
    """Acts while a kernel compiles. Numba's lock lets only one thread do that at a time."""

    _outermost: Any = None

    def on_start(self, started: event.Event) -> None:
        function = started.data["dispatcher"].py_func
        if self._outermost is None and (function.__module__ or "").startswith("graphfit."):
            on_compiling(function.__module__, function.__name__)
            # The compiler makes millions of objects, and collecting them takes a tenth of its time.
            self._outermost, self._collecting = started.data, gc.isenabled()
            gc.disable()

    def on_end(self, ended: event.Event) -> None:
        if ended.data is self._outermost:
            self._outermost = None
            if self._collecting:
                gc.enable()


event.register("numba:compile", _CompileListener())

if hasattr(os, "register_at_fork"):  # or a child could inherit the lock from a thread that it lacks
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )
