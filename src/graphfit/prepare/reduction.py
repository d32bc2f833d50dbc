"""Reducing a wide sparse matrix to a few hundred dense columns."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from graphfit.core.arrays import Floats, Integers

MAX_DENSE_COLUMNS = 2000
_COMPONENTS = 256
_MOST_COLUMNS = 30_000  # bounds the size of a saved model


def is_wide(X: Any) -> bool:
    """Whether `X` is a sparse matrix with too many columns to use as they are."""
    return bool(sparse.issparse(X) and X.shape[-1] > MAX_DENSE_COLUMNS)


@dataclass(frozen=True, eq=False)
class Projection:
    """A matrix's leading singular directions, on the `columns` that most of its rows use."""

    columns: Integers
    directions: np.ndarray  # of shape (len(columns), width)

    @property
    def width(self) -> int:
        """The number of dense columns."""
        return int(self.directions.shape[1])

    def apply(self, matrix: Any) -> Floats:
        """The rows in these directions. Columns that the matrix lacks count as zeros."""
        return np.asarray(select_columns(matrix, self.columns) @ self.directions, np.float64)

    def to_dict(self) -> dict[str, Any]:
        """Plain values that `json.dumps` takes. `from_dict` is the inverse."""
        return {"columns": pack(self.columns), "directions": pack(self.directions)}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "Projection":
        """Rebuild what `to_dict` gave."""
        return cls(unpack(saved["columns"]), unpack(saved["directions"]))


def fit_projection(matrix: Any, width: int = _COMPONENTS) -> Projection:
    """The truncated SVD of a sparse matrix, with at most `width` directions."""
    from sklearn.utils.extmath import randomized_svd

    columns, counts = np.unique(sparse.csr_array(matrix).indices, return_counts=True)
    if not len(columns):
        raise ValueError("The sparse matrix holds only zeros. Give rows that differ.")
    columns = np.sort(columns[np.argsort(-counts, kind="stable")[:_MOST_COLUMNS]])
    kept = select_columns(matrix, columns).astype(np.float32)
    directions = randomized_svd(kept, min(width, *kept.shape), n_iter=4, random_state=0)[2]
    return Projection(columns, np.ascontiguousarray(directions.T, np.float32))


def select_columns(matrix: Any, columns: Integers) -> sparse.csr_array:
    """Some columns of a sparse matrix, given in rising order. Those that it lacks are zeros."""
    # Indexing would allocate an array as long as the matrix is wide, which may be billions.
    entries = sparse.coo_array(matrix)
    kept = np.isin(entries.col, columns, kind="sort")
    places = (entries.row[kept], np.searchsorted(columns, entries.col[kept]))
    return sparse.csr_array((entries.data[kept], places), (matrix.shape[0], len(columns)))


def pack(array: np.ndarray) -> dict[str, Any]:
    """An array of numbers in a form that JSON holds exactly. `unpack` is the inverse."""
    content = base64.b64encode(array.tobytes()).decode()
    return {"dtype": array.dtype.str, "shape": list(array.shape), "base64": content}


def unpack(packed: Mapping[str, Any]) -> np.ndarray:
    """The array that `pack` was given."""
    content = base64.b64decode(packed["base64"])
    return np.frombuffer(content, packed["dtype"]).reshape(packed["shape"])
