"""Graphs: neighbour graphs of rows, networks, and the methods that stand on them."""
