"""Upgrades copies of a flight's file, each in a process that is killed one statement later.

python -m tests.formats.killed_upgrades FILE FOLDER
"""

import itertools
import os
import shutil
import signal
import sqlite3
import sys
from pathlib import Path

from app.flight.store.migration import upgrade_in_place


def upgrade_until_killed(path, statements_allowed):
    connection, begun = sqlite3.connect(path, isolation_level=None), itertools.count()
    # With so small a cache, SQLite changes the file itself before the commit.
    connection.executescript("PRAGMA cache_size = 1; PRAGMA synchronous = OFF")

    def before_statement(_):
        if next(begun) == statements_allowed:
            os.kill(os.getpid(), signal.SIGKILL)

    connection.set_trace_callback(before_statement)
    upgrade_in_place(connection, path.parent)


if __name__ == "__main__":
    original, out = map(Path, sys.argv[1:])
    for allowed in itertools.count():
        (folder := out / f"{allowed:03}").mkdir(parents=True)
        copy = Path(shutil.copy(original, folder))
        if os.fork() == 0:
            upgrade_until_killed(copy, allowed)
            os._exit(0)
        if not os.WIFSIGNALED(os.wait()[1]):
            break
