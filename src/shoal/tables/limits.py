"""The sizes past which a source is refused. All are far above real use."""

from shoal.errors import ShoalError

MAX_COLUMNS = 100_000
MAX_CELL_BYTES = 16 << 20
MAX_NESTING = 32
# Tables pack 3 to 30 times, and those that are nearly all zeros a few hundred times.
UNPACKED_ALWAYS_ALLOWED = 1 << 30
MAX_UNPACKED_RATIO = 500
EMPTY_CELLS_ALWAYS_ALLOWED = 50_000_000
MAX_CELLS_PER_VALUE = 100


def check_columns(count: int) -> None:
    """Refuse a table with too many columns."""
    if count > MAX_COLUMNS:
        raise ShoalError(f"The table has {count:,} columns; the limit is {MAX_COLUMNS:,}.")


def check_unpacked(unpacked: int, packed: int) -> None:
    """Refuse a compressed file that swells out of all proportion."""
    if unpacked > max(UNPACKED_ALWAYS_ALLOWED, MAX_UNPACKED_RATIO * packed):
        raise ShoalError(
            f"It unpacks to over {UNPACKED_ALWAYS_ALLOWED >> 20:,} MB and over "
            f"{MAX_UNPACKED_RATIO} times its size, which is the limit. Unpack it yourself first."
        )


def check_density(cells: int, filled: int) -> None:
    """Refuse a few values that would spread over a huge grid."""
    if cells > max(EMPTY_CELLS_ALWAYS_ALLOWED, MAX_CELLS_PER_VALUE * filled):
        raise ShoalError(
            f"Its {filled:,} values are scattered over {cells:,} cells; the limit is "
            f"{MAX_CELLS_PER_VALUE} cells for each value."
        )


def cell_too_large() -> ShoalError:
    """The error for a cell or line past the limit."""
    return ShoalError(
        f"A cell or line is longer than the limit of {MAX_CELL_BYTES >> 20} MB; "
        "a quote may have been left open."
    )
