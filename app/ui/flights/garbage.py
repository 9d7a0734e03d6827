"""Keeps Python's garbage collector from stalling the window while a flight is open.

A full collection stops every thread while it walks through all objects. The libraries' objects take
0.2 s, and those of a job that counts a long flight take up to 50 ms.
"""

import gc

_USUAL = gc.get_threshold()
_NEVER = 2**30


def exempt_existing() -> None:
    """Leaves all objects that now exist out of collections, and makes full ones wait to be run."""
    gc.freeze()
    gc.set_threshold(*_USUAL[:2], _NEVER)


def collect_if_due() -> None:
    """Runs a full collection if Python would have. Call it while no job holds many objects."""
    if gc.get_count()[2] > _USUAL[2]:
        gc.collect()


def collect_as_usual() -> None:
    gc.unfreeze()
    gc.set_threshold(*_USUAL)
