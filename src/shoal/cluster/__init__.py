"""Clustering methods, one a file, and the pieces they share."""
