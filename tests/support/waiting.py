import time


def wait_until(condition, timeout_s=180):
    """Returns the condition's first true value. The timeout only ends a hung test."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return value
