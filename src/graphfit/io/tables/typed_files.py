"""Formats whose values need no reading from cells: Parquet, NumPy and LIBSVM."""

import io
import re
import tokenize
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from graphfit.io.tables import limits
from graphfit.io.tables.table import LIBSVM_LABEL

_LIBSVM_LINE = re.compile(r"[-+.\w]+(,\d+)*([ \t]+(qid|\d+):[-+.\w]+)*[ \t]*(#.*)?")


def read_parquet(path: Path) -> pd.DataFrame:
    """A Parquet file's columns, in their own Arrow types."""
    with path.open("rb") as file:
        try:
            parquet = pq.ParquetFile(file)
            metadata = parquet.metadata
            limits.check_shape(metadata.num_rows, metadata.num_columns)
            groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
            # A column of lists has more values than rows.
            n_values = sum(g.column(j).num_values for g in groups for j in range(g.num_columns))
            limits.check_shape(metadata.num_rows, n_values // max(metadata.num_rows, 1))
            return parquet.read().to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
        except (pa.ArrowException, OSError) as error:
            raise ValueError(
                f"it is damaged or is not a Parquet file ({error}). Export it again."
            ) from error


def read_npy(path: Path) -> pd.DataFrame:
    """An array of numbers as a table. A structured array's fields are its columns."""
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError, SyntaxError, tokenize.TokenError) as error:
        raise ValueError(
            f"it is not a whole .npy array of numbers ({error}). Save one with numpy.save."
        ) from error
    if array.ndim not in (1, 2):
        raise ValueError(
            f"it has shape {array.shape}, but a table has rows and columns. "
            "Save array.reshape(len(array), -1)."
        )
    if (
        array.dtype.names
        and array.ndim == 1
        and not any(array.dtype[n].shape for n in array.dtype.names)
    ):
        limits.check_shape(len(array), len(array.dtype.names))
        return pd.DataFrame(np.array(array, array.dtype.newbyteorder("=")))
    if array.dtype.kind not in "biuf":
        raise ValueError(f"it holds {array.dtype} values. Save real numbers, or use CSV.")
    n_columns = array.shape[1] if array.ndim == 2 else 1
    limits.check_shape(len(array), n_columns)
    values = np.array(array, array.dtype.newbyteorder("=")).reshape(len(array), n_columns)
    return pd.DataFrame(values, columns=[f"column_{j + 1}" for j in range(n_columns)])


def is_libsvm(content: str) -> bool:
    """Whether text starts with lines such as ``1 3:0.5 7:2``."""
    lines = [line.strip() for line in content[: 1 << 20].splitlines()[:20]]
    lines = [line for line in lines if line and not line.startswith("#")]
    matches = [_LIBSVM_LINE.fullmatch(line) for line in lines[:2]]
    return all(matches) and any(
        re.match(r"[^\s/]+\s+(qid|\d+):", line) and not re.match(r"\d+-", line) for line in lines
    )


def read_libsvm(content: str) -> pd.DataFrame:
    """The label and the features of a LIBSVM file. Feature 3 is named "feature_3"."""
    from sklearn.datasets import load_svmlight_file

    try:
        # Indices stay as written, so that two files agree whichever features they mention.
        features, labels = load_svmlight_file(io.BytesIO(content.encode()), zero_based=True)
    except (ValueError, OverflowError) as error:
        raise ValueError(
            f"it is not valid LIBSVM text ({error}). Each line needs a number as its label "
            "(nan if unknown), then index:value pairs in rising order."
        ) from error
    limits.check_shape(*features.shape)
    first = int(0 not in features.indices)
    names = [LIBSVM_LABEL, *(f"feature_{j}" for j in range(first, features.shape[1]))]
    return pd.DataFrame(np.column_stack([labels, features[:, first:].toarray()]), columns=names)
