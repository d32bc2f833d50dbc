"""Checking an output's path, and writing a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]


def extension_of(path: PathLike) -> str:
    """The extension in lower case, before any ``.gz``."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def is_gzipped(path: PathLike) -> bool:
    """Whether the name ends in ``.gz``."""
    return Path(path).suffix.lower() == ".gz"


def check_output(path: PathLike, *inputs: PathLike | None, overwrite: bool | None = None) -> None:
    """Refuse an output that cannot be written or that is one of the inputs.

    `overwrite` is the value of --overwrite, or None for a command that has no such flag.
    """
    check_writable(path)
    present = [given for given in inputs if given is not None and Path(given).exists()]
    if not overwrite and Path(path).exists() and any(map(Path(path).samefile, present)):
        remedy = "" if overwrite is None else ", or pass --overwrite to replace it"
        raise ValueError(f"Cannot write {path}: it is the input. Choose another output{remedy}.")


def check_writable(path: PathLike) -> None:
    """Refuse an output path that cannot be written, before any long work is done for it."""
    if obstacle := _obstacle(Path(path)):
        raise ValueError(f"Cannot write {path}: {obstacle}.")


def _obstacle(path: Path) -> str | None:
    target = Path(os.path.realpath(path)) if path.is_symlink() else path
    if path.is_dir():
        return "it is a folder. Give a file name"
    if (path.exists() and not path.is_file()) or target.is_symlink():
        return "it is a pipe, a device or a loop of links. Give the name of an ordinary file"
    if not target.parent.is_dir():
        return f"there is no folder {target.parent}. Create it first"
    if not os.access(target.parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        return "it or its folder is read-only. Choose another"
    disk = shutil.disk_usage(target.parent)
    if disk.total and not disk.free:
        return "the disk is full. Make room, or choose another disk"
    if not path.exists():
        return None
    # Excel and LibreOffice keep these beside an open file, and would save over the new one.
    for lock in (f"~${target.name}", f".~lock.{target.name}#"):
        if os.path.lexists(target.with_name(lock)):
            return f"it is open in a spreadsheet program. Close it there, or delete {lock}"
    try:
        path.open("r+b").close()
    except PermissionError:
        return "it is open in another program. Close it there"
    return None


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `path` only if the block succeeds."""
    check_writable(path)
    target = Path(path).resolve()  # write through a symbolic link, not over it
    temporary = target.with_name(f".graphfit-{secrets.token_hex(8)}.tmp")
    try:
        with temporary.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        if error.filename not in (None, str(temporary)):
            raise
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
    finally:
        temporary.unlink(missing_ok=True)
