"""Formats that name their columns and give their types: Parquet, NumPy, ARFF and LIBSVM."""

import io
import re
import tokenize
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphfit.io.tables.delimited import split_rows
from graphfit.io.tables.grid import Grid, check_shape
from graphfit.prepare.reduction import is_wide

LIBSVM_LABEL = "label"
_LIBSVM_LINE = re.compile(r"[-+.\w]+(,\d+)*([ \t]+(qid|\d+):[-+.\w]+)*[ \t]*(#.*)?")
_ARFF_TEXT = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
_ARFF_ATTRIBUTE = re.compile(rf"(?im)^\s*@attribute\s+({_ARFF_TEXT}|[^\s{{]+)\s*(\{{|\w+)")


def _grid(columns: Mapping[str, Any], **details: Any) -> Grid:
    arrays = [pa.array(cells, from_pandas=True) for cells in columns.values()]
    return Grid(arrays, schema=pa.table(arrays, list(columns)).schema, **details)


def read_parquet(path: Path) -> Grid:
    """A Parquet file, or a folder of them."""
    import pyarrow.parquet as pq

    path.stat()
    try:
        files = pq.ParquetDataset(path).files if path.is_dir() else [path]
        parts = [pq.read_metadata(file) for file in files]
        groups = [part.row_group(i) for part in parts for i in range(part.num_row_groups)]
        # A column of lists has more values than rows.
        n_values = sum(g.column(j).num_values for g in groups for j in range(g.num_columns))
        n_rows = sum(part.num_rows for part in parts)
        check_shape(n_rows, n_values // max(n_rows, 1))
        table = pq.read_table(path) if path.is_dir() else pq.ParquetFile(path).read()
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"it is damaged or is not Parquet ({error}). Export it again.") from error
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    labels = {name: "the index that pandas saved" for name in index if name in table.column_names}
    columns = [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]
    return Grid(columns, schema=table.schema, labels=labels)


def load_array(path: Path) -> np.ndarray:
    """The array in a .npy file: rows and columns of real numbers, or one record a row."""
    try:
        array: np.ndarray = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError, SyntaxError, tokenize.TokenError) as error:
        raise ValueError(
            f"it is not a whole .npy array of numbers ({error}). Save one with numpy.save."
        ) from error
    fields = [array.dtype[name] for name in array.dtype.names or ()]
    if array.ndim not in (1, 2 - bool(fields)) or any(field.shape for field in fields):
        raise ValueError(
            f"it has shape {array.shape}, but a table has rows and columns. "
            "Save array.reshape(len(array), -1)."
        )
    if not fields and array.dtype.kind not in "biuf":
        raise ValueError(f"it holds {array.dtype} values. Save real numbers, or use CSV.")
    check_shape(len(array), len(fields) or array[:1].size)
    array = np.array(array, array.dtype.newbyteorder("="))
    return array if fields or array.ndim == 2 else array[:, np.newaxis]


def read_npy(path: Path) -> Grid:
    """An array as a table. A structured array's fields are its columns."""
    array = load_array(path)
    if array.dtype.names:
        return _grid({name: array[name] for name in array.dtype.names})
    # As floats, none of the columns is taken for an identifier.
    columns = np.ascontiguousarray(array.T, np.float32 if array.dtype == np.float32 else np.float64)
    return _grid({f"column_{j}": cells for j, cells in enumerate(columns, 1)})


def read_arff(content: str) -> Grid:
    """Weka's format: declarations of the columns, and then CSV with its own quotes and comments."""
    header, *body = re.split(r"(?im)^\s*@data\b.*", "\n".join(content.splitlines()), maxsplit=1)
    attributes = _ARFF_ATTRIBUTE.findall(header)
    if not body or not attributes:
        raise ValueError("it is not ARFF, which has lines of @attribute and then one of @data.")
    if re.search(r"(?m)^\s*\{", body[0]):
        raise ValueError("it is sparse ARFF. Save it as dense ARFF, as LIBSVM text or as CSV.")
    rows = body[0]
    if any(character in rows for character in "'\"% \t"):
        rows = re.sub(rf"({_ARFF_TEXT})|%.*|(?<![^,\n])[ \t]+|[ \t]+(?![^,\n])", _as_csv, rows)
    columns, widths = split_rows(re.sub(r"\n\n+", "\n", rows).lstrip("\n"), ",", any_size=False)
    if (odd := widths != len(attributes)).any():
        raise ValueError(
            f"row {odd.argmax() + 1} of its ARFF data has {widths[odd][0]} values for "
            f"{len(attributes)} attributes. Mend the row."
        )
    typed = {}
    for (name, kind), cells in zip(attributes, columns, strict=True):
        cells = pc.if_else(pc.equal(cells, "?"), None, cells)
        typed[_unquoted(name)] = cells.dictionary_encode() if kind == "{" else cells
    return _grid(typed)


def _unquoted(text: str) -> str:
    return re.sub(r"\\([^nrt])", r"\1", text[1:-1]) if text[0] in "'\"" else text


def _as_csv(match: re.Match[str]) -> str:
    return '"' + _unquoted(match[1]).replace('"', '""') + '"' if match[1] else ""


def is_libsvm(content: str) -> bool:
    """Whether text starts with lines such as ``1 3:0.5 7:2``."""
    lines = [line.strip() for line in content[: 1 << 20].split("\n", 20)[:20]]
    lines = [line for line in lines if line and not line.startswith("#")]
    return all(map(_LIBSVM_LINE.fullmatch, lines[:2])) and any(
        re.match(r"[^\s/]+\s+(qid|\d+):", line) and not re.match(r"\d+-", line) for line in lines
    )


def read_libsvm(content: str) -> Grid:
    """The label and the features of a LIBSVM file. Feature 3 is named "feature_3"."""
    from sklearn.datasets import load_svmlight_file

    try:
        # Indices stay as written, so that two files agree whichever features they mention.
        features, labels = load_svmlight_file(
            io.BytesIO(content.replace("\r", "\n").encode()), zero_based=True
        )
    except (ValueError, OverflowError) as error:
        raise ValueError(
            f"it is not valid LIBSVM text ({error}). Each line needs a number as its label "
            "(nan if unknown), then index:value pairs in rising order."
        ) from error
    columns = {LIBSVM_LABEL: labels}
    if not is_wide(features):
        check_shape(*features.shape)
        dense = features.toarray(order="F")
        columns |= {
            f"feature_{j}": dense[:, j] for j in range(0 not in features.indices, dense.shape[1])
        }
    return _grid(columns, labels={LIBSVM_LABEL: "LIBSVM's label"}, vectors=features)
