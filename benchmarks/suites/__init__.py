"""One module a feature. Each has `cases(data)`, which yields its rows of the benchmark."""
