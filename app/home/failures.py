"""Words failures for the operator, and catches and logs the errors that nothing expected."""

import logging
import platform
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from app.home.error_log import log_path, write_entry
from app.home.redaction import redacted
from detector.errors import UserError

REPEAT_AFTER_S = 300.0
_LONGEST_CAUSE = 300
_log = logging.getLogger("app")


class ErrorReport(NamedTuple):
    """An unexpected error, described with no password or key, so that it is safe to show."""

    cause: str
    advice: str


def describe_failure(error: Exception) -> str:
    """Returns the message to show for an error, and logs the error if it was unexpected."""
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, OSError):
        return redacted(str(error))
    report_unexpected(error)
    return f"Something failed unexpectedly ({_cause(error)}). Try again, or restart Skytally."


def report_unexpected(error: BaseException | None, what: str = "Unexpected failure") -> None:
    _log.error(what, exc_info=error)


@contextmanager
def catching_unexpected(tell: Callable[[ErrorReport], None]) -> Iterator[None]:
    """Logs every reported or uncaught error within the block, and calls `tell` in the thread where
    it happened. A nested use takes the place of the outer one."""
    previous_hooks = sys.excepthook, threading.excepthook, sys.unraisablehook
    handlers, propagate = _log.handlers, _log.propagate

    sys.excepthook = lambda kind, error, trace: report_unexpected(error)  # also for Qt's slots
    threading.excepthook = lambda event: report_unexpected(event.exc_value)
    sys.unraisablehook = lambda event: _log.warning("Ignored", exc_info=event.exc_value)
    # Not to the root logger, whose handlers some libraries set and would print secrets.
    _log.handlers, _log.propagate = [_Reporter(tell)], False
    try:
        yield
    finally:
        sys.excepthook, threading.excepthook, sys.unraisablehook = previous_hooks
        _log.handlers, _log.propagate = handlers, propagate


class _Reporter(logging.Handler):
    """Logs and announces errors, skipping repeats, as a fault can come back with every frame."""

    def __init__(self, tell: Callable[[ErrorReport], None]) -> None:
        super().__init__(logging.WARNING)
        self._tell = tell
        self._reported_s: dict[object, float] = {}

    def emit(self, record: logging.LogRecord) -> None:
        if not (record.exc_info and (error := record.exc_info[1])):
            return
        lines = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        fault, now_s = (type(error), *lines[-1:]), time.monotonic()
        if fault in self._reported_s and now_s - self._reported_s[fault] < REPEAT_AFTER_S:
            return
        self._reported_s[fault] = now_s
        where = f"{record.threadName}, Python {platform.python_version()} on {sys.platform}"
        try:
            write_entry(f"{where}: {self.format(record)}")
            advice = f"The details are in {log_path()}"
        except OSError as refusal:
            advice = f"The details could not be written to {log_path()} ({refusal.strerror})."
        if record.levelno >= logging.ERROR:  # a destructor's fault costs the operator nothing
            self._tell(ErrorReport(_cause(error), advice))


def _cause(error: BaseException) -> str:
    text = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
    return redacted(text)[:_LONGEST_CAUSE]
