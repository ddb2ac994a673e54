"""Files, arrays and data frames as typed tables, and tables as files."""

from shoal.tables.options import ReadOptions
from shoal.tables.reading import read_table
from shoal.tables.table import Column, Precedent, Table
from shoal.tables.writing import write_table

__all__ = ["Column", "Precedent", "ReadOptions", "Table", "read_table", "write_table"]
