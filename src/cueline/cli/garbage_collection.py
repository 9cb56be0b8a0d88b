"""Keeps the garbage collector from scanning a large suite repeatedly. Only commands may do this, not the library."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_ALLOCATIONS_BETWEEN_COLLECTIONS = 10_000


@contextmanager
def making_lasting_objects() -> Iterator[None]:
    """What exists at the end of this block is never searched for cycles, so import the user's agent after it."""
    # Not disabled: reading YAML leaves cycles behind, which would then be kept for good.
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    yield
    gc.freeze()
