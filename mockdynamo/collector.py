"""Keeps Python's cycle collector out of bulk work."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_RARELY = 1_000_000  # new objects between collections


@contextmanager
def rare_collections() -> Iterator[None]:
    """For work that makes many objects and no garbage in cycles. To search them again and again would double its time.

    Only the use that raised the threshold puts it back, so uses may nest, and overlap on threads.
    """
    usual = gc.get_threshold()[0]
    if not 0 < usual < _RARELY:
        yield
        return
    gc.set_threshold(_RARELY)
    try:
        yield
    finally:
        gc.set_threshold(usual)
