"""Compiled kernels on disk.

Numba's own cache looks only at the file that holds a kernel. It would keep running old code after a
change to a helper or a constant elsewhere, and it trusts whatever bytes it finds.
"""

import hashlib
import pickle
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import caching, config, serialize, types
from numba.core.runtime import rtsys

# The modules that define compiled code. Each is read as it is imported, so that what a running
# process compiles is never filed under the sources of an upgrade.
_source_digests: dict[str, bytes] = {}
# The toolkit shapes every kernel, also through modules that only a compilation imports.
_TOOLKIT = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]


def record_source(module_name: str) -> None:
    """Note that a module defines compiled code, so kernels that use it depend on its source."""
    if module_name not in _source_digests:
        path = getattr(sys.modules.get(module_name), "__file__", None)
        source = Path(path).read_bytes() if path and Path(path).is_file() else b""
        _source_digests[module_name] = _digest(source)


class KernelCache(caching.NullCache):
    """One file for each signature of a kernel, with no index for two processes to fight over.

    A file starts with a digest of its content and of all that the kernel is built from. One that
    is stale, damaged or unreadable is compiled again.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        if self._codec is None:
            return None
        try:
            stored = self._path(sig, target_context.codegen()).read_bytes()
        except OSError:
            return None
        seal, content = stored[:_DIGEST_SIZE], stored[_DIGEST_SIZE:]
        if seal != self._seal(content):
            return None
        # Numba would refresh the whole context, which takes 0.3 s and serves only to compile.
        rtsys.initialize(target_context)
        return self._codec.rebuild(target_context, pickle.loads(content))

    def save_overload(self, sig: Any, cres: Any) -> None:
        if self._codec is None or not self._codec.check_cachable(cres):
            return
        content = serialize.dumps(self._codec.reduce(cres))
        path = self._path(sig, cres.codegen)
        partial = path.with_suffix(f".{uuid.uuid4().hex[:8]}")
        try:
            partial.write_bytes(self._seal(content) + content)
            partial.replace(path)
        except OSError:  # a full disk costs the next process a compilation, and no more
            with suppress(OSError):
                partial.unlink()

    @cached_property
    def _codec(self) -> Any:
        return _codec_for(self.function)

    def _path(self, sig: Any, codegen: Any) -> Path:
        variant = (
            [_described(argument) for argument in sig],
            codegen.magic_tuple(),
            sys.implementation.cache_tag,
            bool(config.BOUNDSCHECK),
        )
        module = self.function.__module__.rpartition(".")[2]
        name = f"{module}.{self.function.__name__}-{_digest(repr(variant).encode()).hex()[:16]}"
        return Path(self._codec.locator.get_cache_path()) / f"{name}.nbc"

    def _seal(self, content: bytes) -> bytes:
        return _digest(_build_digest(self.function.__module__) + content)


def _codec_for(function: Callable[..., Any]) -> Any:
    """Numba's choice of a writable folder and its serialiser, or None if there is no folder."""
    try:
        return caching.CompileResultCacheImpl(function)
    except RuntimeError:
        return None


def cache_folder() -> Path | None:
    """The folder for this package's own part of the cache, if one is writable."""
    codec = _codec_for(cache_folder)
    return codec and Path(codec.locator.get_cache_path())


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


_DIGEST_SIZE = len(_digest(b""))


def _described(argument: Any) -> Any:
    """A Numba type in full. Its own name leaves out the fields of a named tuple."""
    if isinstance(argument, types.BaseTuple):
        members: Any = argument
        return str(argument), getattr(argument, "fields", ()), [*map(_described, members)]
    return str(argument)


@cache
def _build_digest(module_name: str) -> bytes:
    """A digest of all that the kernels of a module are built from."""
    parts = [f"{numba.__version__} {np.__version__}".encode(), *_TOOLKIT]
    for name in sorted(_modules_behind(module_name, set())):
        parts += [_source_digests.get(name, b""), *_constants(name)]
    return _digest(b"\n".join(parts))


def _globals(module_name: str) -> Iterator[tuple[str, Any]]:
    found = list(vars(sys.modules[module_name]).items()) if module_name in sys.modules else []
    return ((name, value) for name, value in found if not name.startswith("__"))


def _modules_behind(module_name: str, seen: set[str]) -> set[str]:
    """The module, and those of its package that it imports whole or takes compiled code from."""
    seen.add(module_name)
    package = module_name.partition(".")[0] + "."
    for _, value in _globals(module_name):
        if isinstance(value, ModuleType):
            home, used = value.__name__, value.__name__.startswith(package)
        else:
            home = getattr(value, "__module__", "")
            used = home in _source_digests
        if used and home not in seen:
            _modules_behind(home, seen)
    return seen


def _constants(module_name: str) -> Iterator[bytes]:
    """The globals whose values compiled code can hold, wherever they were imported from."""
    for name, value in _globals(module_name):
        if isinstance(value, np.ndarray):
            yield name.encode() + value.tobytes()
        elif _is_plain(value):
            yield f"{name}={value!r}".encode()
        elif isinstance(value, type) and issubclass(value, tuple):
            yield f"{name}{getattr(value, '_fields', ())}".encode()


def _is_plain(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_plain, value))
    return isinstance(value, int | float | str | bytes | np.generic)
