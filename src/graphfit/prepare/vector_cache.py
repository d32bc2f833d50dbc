"""The vectors of texts that were encoded before, kept on disk between runs."""

import hashlib
import os
import sqlite3
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import numpy as np
from platformdirs import user_cache_path

_STORED = np.dtype("<f2")


def cache_folder() -> Path:
    """Where graphfit keeps what it could compute again. GRAPHFIT_CACHE overrides it."""
    return Path(os.environ.get("GRAPHFIT_CACHE") or user_cache_path("graphfit"))


class VectorCache:
    """One encoder's vectors, by a hash of the text. A cache that fails is warned of and left out.

    SQLite lets several runs share the file, and keeps what an interrupted run had finished.
    """

    def __init__(self, encoder_checksum: str) -> None:
        self._path = cache_folder() / f"texts-{encoder_checksum[:16]}.sqlite"
        self._database: sqlite3.Connection | None = None

    def __enter__(self) -> Self:
        with self._guarded():
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._database = sqlite3.connect(self._path, timeout=30)
            self._database.execute("PRAGMA synchronous = OFF")
            self._database.execute("CREATE TABLE IF NOT EXISTS vectors (key PRIMARY KEY, vector)")
        return self

    def __exit__(self, *exception: object) -> None:
        if self._database is not None:
            self._database.close()
        self._database = None

    def read(self, texts: Iterable[str]) -> dict[str, np.ndarray]:
        """The vectors of those of `texts` that are kept."""
        found, query = {}, "SELECT vector FROM vectors WHERE key = ?"
        if self._database is not None:
            with self._guarded(), self._database as database:
                database.execute("BEGIN")
                for text in texts:
                    if row := database.execute(query, (_key(text),)).fetchone():
                        found[text] = np.frombuffer(row[0], _STORED)
        return found

    def write(self, vectors: Mapping[str, np.ndarray]) -> None:
        """Keep `vectors`, at half precision."""
        rows = [(_key(text), vector.astype(_STORED).tobytes()) for text, vector in vectors.items()]
        if self._database is not None:
            with self._guarded(), self._database as database:
                database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            self.__exit__()
            warnings.warn(
                f"The cache {self._path} cannot be used ({error}), so texts are encoded on every "
                "run. Delete it, or set GRAPHFIT_CACHE to a folder that can be written.",
                stacklevel=2,
            )


def _key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()
