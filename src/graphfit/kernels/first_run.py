"""Shortening and explaining the wait of the first run after installing.

Numba compiles on one core. So a second process compiles the largest kernels of a typical run, and
then works backwards through the rest. The first finds them in the cache, and neither ever waits.
"""

import atexit
import gc
import json
import logging
import os
import subprocess
import sys
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numba
from numba.core import config, types

from graphfit.kernels.cache import cache_folder

# Each kernel's module, name and arguments, in that order. benchmarks/first_run.py records them.
TYPICAL_KERNELS = Path(__file__).with_name("typical_kernels.json")


def on_compiling(module: str, name: str) -> None:
    """Call when a kernel is not in the cache."""
    _give_notice()
    if [module, name] in (kernel[:2] for kernel in _typical_kernels()):
        compile_ahead()


@cache
def _give_notice() -> None:
    logger = logging.getLogger("graphfit")
    if logger.isEnabledFor(logging.WARNING) and (_is_first("notice") or cache_folder() is None):
        logger.warning("graphfit is compiling its kernels for this machine. Later runs reuse them.")


@cache
def compile_ahead() -> None:
    """Start the second process, unless this installation has had one. Do so as early as you can."""
    is_python = Path(sys.executable or "").name.lower().startswith("python")
    if not is_python or config.DISABLE_JIT or not _is_first("ahead"):
        return
    import joblib  # slow to import

    if joblib.cpu_count() > 1:
        with suppress(OSError):
            helper = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            atexit.register(_stop, helper)


def _stop(helper: subprocess.Popen[bytes]) -> None:
    helper.kill()
    helper.wait()


def _is_first(event: str) -> bool:
    """True for one process only, each time that graphfit, Numba or Python is installed."""
    if (folder := cache_folder()) is None:
        return False
    installed = Path(__file__).stat().st_mtime_ns
    name = f"{event}-{installed}-{numba.__version__}-{sys.implementation.cache_tag}"
    try:
        (folder / name).touch(exist_ok=False)
    except OSError:
        return False
    return True


@cache
def _typical_kernels() -> list[Any]:
    return json.loads(TYPICAL_KERNELS.read_bytes())


def compile_typical_kernels() -> None:
    """The work of the second process."""
    for module, name, arguments in _typical_kernels():
        getattr(import_module(module), name).compile(tuple(map(type_from_json, arguments)))


def type_to_json(kind: Any) -> Any:
    """A Numba type as plain data."""
    if isinstance(kind, types.Array):
        return ["array", str(kind.dtype), kind.ndim, kind.layout, not kind.mutable]
    if isinstance(kind, types.BaseTuple):
        made_by = getattr(kind, "instance_class", tuple)
        members: Any = kind
        return ["tuple", made_by.__module__, made_by.__name__, *map(type_to_json, members)]
    return str(kind)


def type_from_json(data: Any) -> Any:
    """The inverse of `type_to_json`."""
    match data:
        case ["array", dtype, ndim, layout, readonly]:
            return types.Array(type_from_json(dtype), ndim, layout, readonly=readonly)
        case ["tuple", module, name, *members]:
            made_by = getattr(import_module(module), name)
            return types.BaseTuple.from_types([*map(type_from_json, members)], made_by)
    return getattr(types, "boolean" if data == "bool" else data)


if __name__ == "__main__":
    logging.disable()  # the one notice is left for a process that the user sees
    gc.disable()
    compile_typical_kernels()
