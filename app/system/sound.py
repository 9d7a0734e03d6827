"""Plays a WAV file through whatever the system has for that."""

import shutil
import subprocess
import sys
from pathlib import Path

_PLAYERS = ("afplay", "pw-play", "paplay", "aplay")


class Chime:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._players = list(filter(None, map(shutil.which, _PLAYERS)))
        self._playing: subprocess.Popen[bytes] | None = None

    def play(self) -> bool:
        """Starts the sound without waiting, and says whether there is a program to play it."""
        if sys.platform == "win32":
            import winsound

            winsound.PlaySound(str(self._path), winsound.SND_FILENAME | winsound.SND_ASYNC)
            return True
        if self._playing and self._playing.poll() is None:
            return True
        if self._playing and self._playing.returncode:
            del self._players[0]  # installed, but its sound server is not the one that runs
        self._playing = None
        if self._players:
            quiet = subprocess.DEVNULL
            command = [self._players[0], str(self._path)]
            self._playing = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)
        return bool(self._players)
