"""What the rest of the app asks of a link."""

from collections.abc import Callable, Generator
from typing import NamedTuple

from detector.errors import UserError

Stopped = Callable[[], bool]
LARGEST_PICTURE_BYTES = 16_000_000
POLL_S = 0.1
"""How often a waiting link looks whether it should stop."""
SILENT_S = 3.0
"""After this long without video, a connection is given up."""


class LinkDown(UserError):
    """Worth trying again. Any other `UserError` from a link is not."""


class Piece(NamedTuple):
    """One picture's NAL units, or parameter sets alone, with the sender's times if it gave any."""

    nals: list[bytes]
    pts_s: float | None = None
    dts_s: float | None = None
    codec: str = "h264"


class Link:
    """One thread opens it, calls `receive` once for each connection, and closes it."""

    waiting = "Connecting…"
    listens = False
    """Whether `receive` itself waits for a sender, so that there is nothing to back off from."""
    is_connectionless = False
    """If so, the sender knows nothing of a break, and will not describe its stream again."""

    def open(self) -> None:
        pass

    def receive(self, stopped: Stopped) -> Generator[Piece]:
        raise NotImplementedError

    def interrupt(self) -> None:
        """From another thread: ends a wait early, where that is safe."""

    def close(self) -> None:
        pass
