"""Says whether the system has a shared library."""

import ctypes


def loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
