"""Versioned ``.npz`` files with a JSON header and no pickle."""

import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from graphfit.core.files import PathLike, atomic_write

# Where a ZIP file counts its members, in bytes before its closing comment.
_COUNT_FROM_END = 12


def write_archive(
    path: PathLike, kind: str, version: int, header: Mapping[str, Any], arrays: Mapping[str, Any]
) -> None:
    """Write `arrays` and a header that names the kind of content, such as "graph"."""
    text = json.dumps({"format": f"graphfit-{kind}", "version": version, **header})
    with atomic_write(path) as file:
        np.savez(file, allow_pickle=False, header=np.bytes_(text), **arrays)


def read_archive(
    path: PathLike, kind: str, newest_version: int
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the header and the arrays of a file that `write_archive` wrote."""
    foreign = f"{path} is not a {kind} saved by graphfit. Give the .npz file that graphfit wrote."
    with Path(path).open("rb") as file:
        if file.read(2) != b"PK":
            raise ValueError(foreign)
        try:
            _check_whole(file)
            file.seek(0)
            with np.load(file, allow_pickle=False) as archive:
                arrays = dict(archive) if "header" in archive else {}
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as e:
            raise ValueError(
                f"{path} is truncated or damaged ({e}). Copy it again, or save the {kind} anew."
            ) from e
    try:
        header = json.loads(arrays.pop("header").item())
        found, version = header["format"], int(header["version"])
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ValueError(foreign) from error
    if found != f"graphfit-{kind}":
        raise ValueError(foreign)
    if version > newest_version:
        raise ValueError(
            f"{path} has format version {version}, and this graphfit reads up to "
            f"{newest_version}. Upgrade graphfit."
        )
    return header, arrays


def _check_whole(file: BinaryIO) -> None:
    """NumPy parses a member before its checksum is read, and misses one that the index has lost."""
    with zipfile.ZipFile(file) as archive:
        if damaged := archive.testzip():
            raise ValueError(f"{damaged!r} fails its check")
        file.seek(-_COUNT_FROM_END - len(archive.comment), os.SEEK_END)
        if int.from_bytes(file.read(2), "little") != len(archive.infolist()):
            raise ValueError("its index has lost a part")
