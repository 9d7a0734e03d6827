"""Writes unexpected errors to a rotating log in the user's data folder."""

import logging
from contextlib import closing
from logging.handlers import RotatingFileHandler
from pathlib import Path

from app.home.redaction import redacted

MOST_BYTES, OLDER_FILES = 1_000_000, 3


class _LogFile(RotatingFileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        raise  # the usual way prints the error being logged, secrets and all


def log_path() -> Path:
    from app.home.paths import home  # `--help` and `doctor` must start with libraries missing

    return home().absolute() / "logs" / "errors.log"


def write_entry(text: str) -> None:
    """Appends an entry and closes the file, as Windows cannot rotate one that is held open."""
    log_path().parent.mkdir(parents=True, exist_ok=True)
    file = _LogFile(log_path(), "a", MOST_BYTES, OLDER_FILES, "utf-8", errors="backslashreplace")
    with closing(file):
        file.setFormatter(logging.Formatter("%(asctime)s %(message)s\n"))
        file.emit(logging.makeLogRecord({"msg": redacted(text)}))
