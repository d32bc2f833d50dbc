"""The largest tables that are read. Each limit is checked before the memory is taken."""

MAX_ROWS = 5_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 100_000_000
MAX_WORKBOOK_BYTES = 1 << 29
MAX_WORKBOOK_CELLS = 10_000_000


def check_shape(n_rows: int, n_columns: int, max_cells: int | None = None) -> None:
    """Refuse a table with too many rows, columns or cells."""
    for what, count, limit in (
        ("rows", n_rows, MAX_ROWS),
        ("columns", n_columns, MAX_COLUMNS),
        ("cells", n_rows * n_columns, max_cells or MAX_CELLS),
    ):
        if count > limit:
            raise ValueError(
                f"it has at least {count:,} {what}, above the limit of {limit:,}. "
                "Use a sample of its rows, or fewer columns."
            )
