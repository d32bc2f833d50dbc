"""The text of a file, gzipped or not."""

import gzip
import logging
import zlib
from pathlib import Path
from typing import NamedTuple

from bs4.dammit import UnicodeDammit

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
    encodings = [encoding] if encoding else ["utf-8", "windows-1252"]
    text = UnicodeDammit(_read_bytes(path) or b"\n", user_encodings=encodings)
    marked = text.detector.sniffed_encoding
    if text.contains_replacement_characters or text.original_encoding not in (marked, *encodings):
        raise ValueError(
            f"it is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. Save it as UTF-8 "
            "or, for a table, name its encoding with --encoding."
        )
    return Text(text.unicode_markup or "", text.original_encoding or "", marked is not None)


def _read_bytes(path: Path) -> bytes:
    content = bytearray()
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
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
