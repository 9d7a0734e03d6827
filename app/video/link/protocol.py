"""Defines a link: a source of live video, such as an RTSP stream, a UDP port or a camera."""

from collections.abc import Callable, Generator
from typing import NamedTuple

from detector.errors import UserError

Stopped = Callable[[], bool]
LARGEST_PICTURE_BYTES = 16_000_000
POLL_S = 0.1
"""A waiting link checks this often whether it should stop."""
SILENT_S = 3.0
"""After this long without video, a connection is given up."""


class LinkDown(UserError):
    """A failure after which to try again. Any other `UserError` from a link is final."""


class KlvData(NamedTuple):
    """A piece of the data stream that goes with the video, with any time that the sender gave."""

    data: bytes
    pts_s: float | None


class Packet(NamedTuple):
    """A packet: one frame's NAL units, or parameter sets alone, with any times the sender gave."""

    nals: list[bytes]
    pts_s: float | None = None
    dts_s: float | None = None
    codec: str = "h264"
    klv: tuple[KlvData, ...] = ()
    """The data that has come since the last frame."""


class Link:
    """A source of packets. One thread opens it, calls `receive` per connection, and closes it."""

    waiting = "Connecting…"
    listens = False
    """If so, `receive` itself waits for a sender, and can be called again with no delay."""
    is_connectionless = False
    """If so, the sender knows nothing of a break, and will not describe its stream again."""

    def open(self) -> None:
        pass

    def receive(self, stopped: Stopped) -> Generator[Packet]:
        """Yields one connection's packets, until it breaks or `stopped` returns True."""
        raise NotImplementedError

    def interrupt(self) -> None:
        """Ends a wait in `receive` early, where that is safe. Another thread calls this."""

    def close(self) -> None:
        pass
