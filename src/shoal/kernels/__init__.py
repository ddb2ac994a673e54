"""Numba kernels: serial, free of the GIL, cached on disk. `shoal.rows` owns the threads."""
