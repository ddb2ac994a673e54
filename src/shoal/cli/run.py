"""`shoal run`."""


def run() -> None:
    """Cluster, map and explain a table."""
