"""Shoal finds the groups in a big table and lets people see them."""

__version__ = "0.1.0"
