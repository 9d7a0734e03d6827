"""What the operator is told when a model fails in a worker thread."""

import logging

from detector.errors import UserError


def describe_failure(error: Exception) -> str:
    if isinstance(error, UserError | OSError):
        return str(error)
    logging.getLogger(__name__).error("The detector failed", exc_info=error)
    return f"The detector failed ({type(error).__name__}: {error}). Run `skytally doctor`."
