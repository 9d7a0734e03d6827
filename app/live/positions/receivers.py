"""Brings telemetry to a feed: from inside its stream, from a MAVLink port, or from its file."""

import contextlib
import socket
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from app.home.failures import describe_failure
from app.live.positions.feed_telemetry import FeedTelemetry
from app.system.threads.progress import Notify
from app.system.threads.worker import Worker
from app.telemetry.files import own_telemetry
from app.telemetry.omissions import omission_note
from app.telemetry.samples import thinned
from app.telemetry.streams.klv import KlvDecoder
from app.telemetry.streams.mavlink import MavlinkDecoder
from app.telemetry.streams.sei import SeiDecoder
from app.telemetry.timeline import Source
from app.video.addresses import host_and_port, scheme_of
from app.video.link.clock import TimestampedUnit
from app.video.link.ports import bound_socket
from app.video.link.protocol import POLL_S, Packet
from detector.errors import Cancelled, UserError

SEI = Source(name="DJI telemetry in the video")
# KLV is often stamped when the encoder gets it, and not when the picture was taken.
KLV = Source(name="KLV in the stream", doubt_s=0.3, above_scene=True)
# Until the video's delay has been measured, a radius holds any delay up to about 3 s.
MAVLINK = Source(name="MAVLink", alignment="clock", offset_s=0.5, doubt_s=1.5, is_log=True)
USUAL_MAVLINK_ADDRESS = "udp://127.0.0.1:14445"
"""This is where QGroundControl forwards to."""
_OTHER_CLOCK_S = 10.0  # KLV that is stamped this far from its frame does not use the video's clock
_MOST_UNTIMED = 200
_RETRY_S = 1.0


class StreamReader:
    """Takes the SEI and the KLV out of one connection's video, in the link's thread."""

    def __init__(self, telemetry: FeedTelemetry) -> None:
        self._telemetry = telemetry
        self._sei, self._klv = SeiDecoder(), KlvDecoder()

    def take(self, packet: Packet, unit: TimestampedUnit) -> None:
        if not unit.is_continuous:
            self._telemetry.connections += 1
        self._telemetry.add(SEI, self._sei.decode(packet.nals, packet.codec, unit.pts_s))
        for data, pts_s in packet.klv:
            ahead_s = 0 if pts_s is None or packet.pts_s is None else pts_s - packet.pts_s
            time_s = unit.pts_s + (ahead_s if abs(ahead_s) < _OTHER_CLOCK_S else 0)
            self._telemetry.add(KLV, self._klv.decode(data, time_s)[-1:])


class MavlinkAddress(NamedTuple):
    host: str
    port: int
    system: int | None = None
    """The aircraft to follow, if several share the link."""


def read_mavlink_address(text: str) -> MavlinkAddress:
    place, has_query, query = text.strip().partition("://")[2].partition("?")
    system = query.removeprefix("system=")
    is_system = query.startswith("system=") and system.isdecimal() and len(system) <= 3
    with contextlib.suppress(UserError):
        if scheme_of(text) == "udp" and (not has_query or (is_system and 0 < int(system) < 255)):
            return MavlinkAddress(*host_and_port(place), int(system) if has_query else None)
    raise UserError(
        f"Give the MAVLink address as udp://HOST:PORT, such as {USUAL_MAVLINK_ADDRESS}. To follow "
        "one of several aircraft, add its number, as in ?system=2."
    )


class MavlinkListener(Worker):
    """Receives MAVLink on a UDP port, and never sends anything."""

    def __init__(
        self,
        address: MavlinkAddress,
        telemetry: FeedTelemetry,
        lag_s: Callable[[], float | None],
    ) -> None:
        """`lag_s` gives what to subtract from `time.monotonic()` to get the feed's time, once the
        video has shown that."""
        super().__init__("mavlink")
        self._address, self._telemetry, self._lag_s = address, telemetry, lag_s
        self._decoder = MavlinkDecoder(address.system)
        self._untimed: deque[np.ndarray] = deque(maxlen=_MOST_UNTIMED)
        telemetry.trouble = f"no MAVLink has come on port {address.port}"

    def _run(self) -> None:
        host, port, _ = self._address
        waiting = self._telemetry.trouble
        while not self._stopping.is_set():
            try:
                with bound_socket(host, port, socket.SOCK_DGRAM) as listener:
                    self._telemetry.trouble = waiting
                    self._listen(listener)
            except Exception as error:  # the video goes on, and the port may yet become free
                self._telemetry.trouble = f"MAVLink cannot be heard. {describe_failure(error)}"
                self._stopping.wait(_RETRY_S)

    def _listen(self, listener: socket.socket) -> None:
        listener.settimeout(POLL_S)
        while not self._stopping.is_set():
            with contextlib.suppress(TimeoutError):
                self._take(self._decoder.decode(listener.recv(1 << 16), time.monotonic()))

    def _take(self, samples: np.ndarray) -> None:
        if self._decoder.is_ambiguous:
            first, *_ = aircraft = self._decoder.aircraft
            self._telemetry.trouble = (
                f"MAVLink comes from {len(aircraft)} aircraft ({', '.join(map(str, aircraft))}). "
                f"Add the right one to its address, as in ?system={first}"
            )
        elif len(samples):
            self._telemetry.trouble = ""
            self._untimed.append(samples)
        while self._untimed and (lag_s := self._lag_s()) is not None:
            samples = self._untimed.popleft()
            samples["time_s"] -= lag_s
            self._telemetry.add(MAVLINK, samples)


class FileReader(Worker):
    """Reads a played file's telemetry while the file plays, as a long one takes a while."""

    def __init__(self, path: Path, telemetry: FeedTelemetry, notify: Notify) -> None:
        super().__init__("file-telemetry")
        self._path, self._telemetry, self._notify = path, telemetry, notify
        telemetry.trouble = "the telemetry is still being read"

    def _run(self) -> None:
        try:
            readings = own_telemetry(self._path, self._end_if_stopped)
        except Cancelled:
            return
        except Exception as error:
            self._telemetry.trouble = f"the telemetry cannot be read. {describe_failure(error)}"
            return
        if len(readings.samples):
            self._telemetry.add(Source(name=self._path.name), thinned(readings.samples))
        self._telemetry.trouble = ""
        if readings.omissions and not self._stopping.is_set():
            self._notify(omission_note(self._path.name, readings.omissions))

    def _end_if_stopped(self, share: float) -> None:
        if self._stopping.is_set():
            raise Cancelled
