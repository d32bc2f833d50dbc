"""Table files, read as people save them and written back with their cells unchanged."""

from graphfit.io.tables.reader import read_table, with_vectors
from graphfit.io.tables.table import ReadOptions, Table
from graphfit.io.tables.writer import check_table_output, write_table

__all__ = [
    "ReadOptions",
    "Table",
    "check_table_output",
    "read_table",
    "with_vectors",
    "write_table",
]
