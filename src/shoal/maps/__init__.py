"""Maps of a table into a few dimensions, one method a file."""
