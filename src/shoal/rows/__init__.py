"""Blocks of rows, wherever they are: in memory, in a stream, or on Dask."""

from shoal.rows.base import Block, Rows
from shoal.rows.memory import MemoryRows
from shoal.rows.sources import as_rows, is_lazy
from shoal.rows.stream import Stream

__all__ = ["Block", "MemoryRows", "Rows", "Stream", "as_rows", "is_lazy"]
