"""What this process may use of its computer."""

import os


def usable_cores() -> int:
    """Fewer than the computer has, under a scheduler or `taskset`."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
