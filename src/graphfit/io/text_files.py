"""Reading and writing the text of a file, gzipped or not."""

import codecs
import gzip
import logging
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

from bs4.dammit import UnicodeDammit

from graphfit.core.files import PathLike, atomic_write, is_gzipped
from graphfit.core.wording import option

MAX_TEXT_BYTES = 1 << 30
# Its warning about undecodable bytes would print above the error that they get here.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


class Text(NamedTuple):
    """A file's characters, with its own line ends, and how they were stored."""

    content: str
    encoding: str
    bom: bool


def read_text(path: Path, encoding: str | None = None) -> Text:
    """Read UTF-8, Windows-1252, Unicode with a byte-order mark, or else the encoding named.

    Raises
    ------
    ValueError
        If the file is damaged, too large or not such text. The caller adds the file's name.
    """
    try:
        encoding = encoding and codecs.lookup(encoding).name.removesuffix("-sig")
    except LookupError as error:
        raise ValueError(f"{option('encoding')} must be a name such as cp1250: {error}.") from error
    encodings = [encoding] if encoding else ["utf-8", "windows-1252"]
    text = UnicodeDammit(read_bytes(path) or b"\n", user_encodings=encodings)
    marked = text.detector.sniffed_encoding
    if text.contains_replacement_characters or text.original_encoding not in (marked, *encodings):
        raise ValueError(
            f"it is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. Save it as UTF-8 "
            f"or name its encoding with {option('encoding')}."
        )
    return Text(text.unicode_markup or "", text.original_encoding or "", marked is not None)


def read_bytes(path: Path) -> bytes:
    """A file's content, unpacked if its name ends in ``.gz``."""
    content = bytearray()
    try:
        with gzip.open(path) if is_gzipped(path) else path.open("rb") as file:
            while chunk := file.read(1 << 24):
                content += chunk
                if max(len(content), path.stat().st_size) > MAX_TEXT_BYTES:
                    raise ValueError(
                        f"it holds over {MAX_TEXT_BYTES >> 20:,} MiB of text, the limit. Use a "
                        "part of it, or a binary format."
                    )
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"it is not a whole gzip file ({error}). Copy it again.") from error
    return bytes(content)


def write_text(pieces: Iterable[str], path: PathLike, encoding: str = "utf-8") -> None:
    """Write text whole or not at all, gzipped if the name ends in ``.gz``."""
    with (
        atomic_write(path) as file,
        gzip.GzipFile("", "wb", 6, file, mtime=0) if is_gzipped(path) else nullcontext(file) as out,
    ):
        out.writelines(codecs.iterencode(pieces, encoding))


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Put a file's name before the message of any ValueError."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"Cannot read {path}: {error}") from error
