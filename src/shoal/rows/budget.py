"""How much memory a job may take."""

import psutil

from shoal.errors import ShoalError


def memory_budget() -> int:
    """The bytes that one job may allocate: half of what is free now."""
    return psutil.virtual_memory().available // 2


def require_memory(size: float, purpose: str, advice: str) -> None:
    """Refuse, before allocating, to spend more than the budget on `purpose`."""
    if size > 1 << 26 and size > (budget := memory_budget()):
        raise ShoalError(
            f"{purpose} would take {size / 1e9:,.1f} GB, and {budget / 1e9:,.1f} GB may be used. "
            f"{advice}"
        )
