"""Matrix Market files, through SciPy."""

import io
import re
from collections.abc import Iterator

import numpy as np
from scipy import io as scipy_io
from scipy import sparse

from graphfit.core.graph import Graph
from graphfit.io.listed_edges import ListedEdges, check_vertex_count

_BANNER = re.compile(r"\A\s*%+MatrixMarket", re.IGNORECASE)
_COMMENTS = re.compile(r"\A(%.*\n)*")
# SciPy stops reading a number at a character that it does not expect, so "2,5" would become 2.
_STRAY_CHARACTER = re.compile(r"^(?!%).*?([^-+.\deE\s]).*", re.MULTILINE)


def parse_matrix_market(text: str) -> ListedEdges:
    """Read the graph of a square matrix: an edge for each entry, weighted by its magnitude."""
    text = _BANNER.sub("%%MatrixMarket", text.replace("\xa0", " ")) + "\n"
    if " \n" in text or "\n " in text or "\t" in text:
        text = "\n".join(map(str.strip, text.split("\n")))
    is_plain = not _COMMENTS.sub("", text, 1).encode().translate(None, b"0123456789+-.eE \n")
    if not is_plain and (stray := _STRAY_CHARACTER.search(text)):
        line = text.count("\n", 0, stray.start()) + 1
        raise ValueError(
            f"line {line} should hold plain finite numbers, not {stray[0][:60]!r}. Use a decimal "
            "point, and start a comment with %."
        )
    try:
        n, n_columns, n_entries, _, field, _ = scipy_io.mminfo(io.BytesIO(text.encode()))
        if n_entries > 4 * len(text):
            raise ValueError(f"The header promises {n_entries:,} entries")
    except (OverflowError, ValueError) as error:
        raise _malformed(error) from error
    if n != n_columns:
        raise ValueError(f"it is a {n} x {n_columns} matrix, and a graph needs a square one.")
    check_vertex_count(n)
    if field == "integer":  # so that a fraction is not cut short
        text = re.sub("integer", "real", text, count=1, flags=re.IGNORECASE)
    try:
        matrix = sparse.coo_array(scipy_io.mmread(io.BytesIO(text.encode()), spmatrix=False))
    except (OverflowError, ValueError) as error:
        raise _malformed(error) from error
    weight = None
    if field != "pattern":
        matrix = matrix.tocsr().tocoo()  # adds up repeated entries, before the signs go
        weight = np.abs(matrix.data).astype(np.float64)
    edges = ListedEdges(n, matrix.row, matrix.col, weight, directed=True)
    edges.parameters["numbered_from"] = 1
    if weight is not None and (matrix.data != weight)[matrix.row != matrix.col].any():
        edges.notes.append("a signed matrix, read as its undirected graph with weights |a_ij|")
    return edges


def _malformed(error: Exception) -> ValueError:
    return ValueError(f"it is not valid Matrix Market ({error}). Mend it, or copy it again.")


def format_matrix_market(graph: Graph) -> Iterator[str]:
    """The text of the file, with every weight exact."""
    buffer = io.BytesIO()
    scipy_io.mmwrite(buffer, graph.adjacency, field="real", symmetry="symmetric")
    yield buffer.getvalue().decode()
