"""How a long job on the log says where it has got to."""

from collections.abc import Callable

Progress = Callable[[int, int], None]  # work done, and work in all


def unwatched(done: int, total: int) -> None:
    """For when nobody is looking."""
