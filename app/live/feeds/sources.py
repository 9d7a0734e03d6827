"""Describes where live video comes from: a drone's link, a file or the simulation."""

import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from app.home.redaction import conceal, conceal_address
from app.live.positions.receivers import MavlinkAddress, read_mavlink_address
from app.simulation.flight import FRAME_RATE, SimulatedFlight, demo_route
from app.system.threads.progress import Notify
from app.telemetry.lenses import focal_35mm_of_view
from app.telemetry.samples import sample_of
from app.video.addresses import host_and_port, looks_like_address, scheme_of, without_secrets
from app.video.link.cameras import CameraLink
from app.video.link.ports import reachable_hosts
from app.video.link.protocol import Link
from app.video.link.pulling import PulledLink
from app.video.link.rtmp_receiver import ReceivedLink
from app.video.link.udp import UdpLink
from app.video.reader import TimedPicture, TimedPictures, read_file
from detector.errors import UserError
from detector.images.raw import is_raw

KEY_FORM = r"[A-Za-z0-9_-]{4,64}"
_SCHEMES = "An address starts rtsp://, rtmp://, udp:// or camera://."


@dataclass(frozen=True, repr=False)  # a repr would show the password inside `link`
class FeedSource:
    name: str
    """A name that is safe to show, as it holds no password or key."""
    read: Callable[[Callable[[], bool]], TimedPictures] | None = None
    """Reads a file or simulation, given a function that says when to stop."""
    link: Callable[[Notify], Link] | None = None
    """Opens the link to a drone."""
    simulated: bool = False
    path: Path | None = None
    publish_at: tuple[str, int, str] | None = None
    """The host, port and key of the built-in receiver."""
    mavlink_at: MavlinkAddress | None = None
    sample_at: Callable[[float], np.ndarray] | None = None
    """Gives a simulation's telemetry for the frame at that time."""

    @property
    def live(self) -> bool:
        return self.link is not None

    def with_mavlink(self, address: str) -> "FeedSource":
        """Returns the same source, with MAVLink listened for at that address."""
        return replace(self, mavlink_at=read_mavlink_address(address))


def source_from(file_or_address: str) -> FeedSource:
    scheme = scheme_of(file_or_address)
    if scheme is None:
        path = Path(file_or_address)
        if looks_like_address(file_or_address) and not path.exists():
            raise UserError(f"That is neither a file nor an address. {_SCHEMES}")
        if is_raw(path):  # FFmpeg would show its preview, or the sensor's values undeveloped
            raise UserError(f"{path.name} is a raw photograph, not a video. Add it in Flights.")
        return FeedSource(path.name, partial(read_file, path), path=path)
    rest = file_or_address.strip().partition("://")[2]
    if scheme == "camera":
        return FeedSource(rest, link=lambda _: CameraLink(rest))
    if scheme in ("udp", "rtp"):
        host, port = host_and_port(rest)
        return FeedSource(f"UDP port {port}", link=lambda _: UdpLink(host, port))
    if scheme not in ("rtsp", "rtmp"):
        raise UserError(f"Skytally cannot open {scheme}:// addresses. {_SCHEMES}")
    # FFmpeg takes what follows a space, or these options, as orders such as "listen".
    if re.search(r"\s|[?&]listen", rest):
        raise UserError("The address holds a space or a listen option. Write a space as %20.")
    conceal_address(address := f"{scheme}://{rest}")
    return FeedSource(without_secrets(address), link=lambda _: PulledLink(address))


def next_controller(key: str, keys_in_use: Sequence[str]) -> tuple[int, str]:
    """Returns the first free slot, from 0, and its key. Later slots add their number to the key."""
    keys = (f"{key}{slot + 1}" if slot else key for slot in itertools.count())
    return next((slot, each) for slot, each in enumerate(keys) if each not in keys_in_use)


def receiver_source(host: str, port: int, key: str, slot: int = 0) -> FeedSource:
    if not re.fullmatch(KEY_FORM, key):
        raise UserError("A stream key is 4 to 64 letters and digits.")
    conceal(key)
    name = f"Controller {slot + 1}" if slot else "Controller"
    return FeedSource(
        name, link=partial(ReceivedLink, host, port, key), publish_at=(host, port, key)
    )


def publishing_addresses(source: FeedSource) -> list[str]:
    """Returns the addresses for the operator to type into a controller. They hold the key."""
    if not source.publish_at:
        return []
    host, port, key = source.publish_at
    return [f"rtmp://{each}:{port}/live/{key}" for each in reachable_hosts(host) or ["127.0.0.1"]]


def simulated_source() -> FeedSource:
    def read(stopped: Callable[[], bool]) -> TimedPictures:
        flight = SimulatedFlight()
        for number in itertools.takewhile(lambda _: not stopped(), itertools.count()):
            yield TimedPicture(number / FRAME_RATE, flight.frame_at(number / FRAME_RATE).pixels)

    def sample_at(time_s: float) -> np.ndarray:
        state = demo_route(time_s).aircraft_state()
        return sample_of(
            time_s,
            lat=state.lat,
            lon=state.lon,
            height_m=state.height_m,
            heading_deg=state.heading_deg,
            yaw_deg=state.yaw_deg,
            pitch_deg=state.pitch_deg,
            focal_35mm=focal_35mm_of_view(state.view_deg, state.vertical_view_deg),
        )

    return FeedSource("Simulated flight", read, simulated=True, sample_at=sample_at)
