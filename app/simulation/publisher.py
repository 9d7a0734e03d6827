"""Stands in for a drone's controller, by sending video at 30 frames a second, and telemetry."""

import contextlib
import itertools
import math
import multiprocessing
import socket
import time
from collections.abc import Callable, Iterable, Iterator, MutableSequence
from fractions import Fraction
from pathlib import Path
from typing import Literal, NamedTuple, Self

import av

from app.simulation import town
from app.simulation.flight import Camera, SimulatedFlight
from app.simulation.telemetry_encoders import (
    AircraftState,
    encode_klv,
    encode_mavlink,
    encode_sei,
)
from app.video.reader import read_file
from detector.images import Picture

RATE, SIZE, LOOP_S = 30, (1280, 720), 20
_KEYFRAME_EVERY = 60
_BITS_A_SECOND = 5_000_000
_BT601_MATRIX = 6  # what PyAV converts RGB with. Untagged, 720p would be read as BT.709
_DOWN_UNTIL, _SILENTLY, _FIRST_KEYFRAME, _SENT = range(4)  # indices into the shared memory
_REMEMBERED = 300
_FRAMES_A_REPORT = 3  # KLV and MAVLink are sent ten times a second
_CONTAINERS = {
    "rtmp": ("flv", {"flush_packets": "1", "tcp_nodelay": "1"}),
    "udp": ("mpegts", {"flush_packets": "1", "max_interleave_delta": "1", "pkt_size": "1316"}),
}


def crossing_route(time_s: float) -> Camera:
    """Crosses the town once in each loop. The town repeats, so the end joins the start."""
    turn = 2 * math.pi * time_s / LOOP_S
    x_m, y_m = town.SIDE_M * time_s / LOOP_S, 46 + 8 * math.sin(turn)
    return Camera(x_m, y_m, yaw_rad=0.3 * math.sin(turn), view_width_m=96)


class SentTelemetry(NamedTuple):
    """The telemetry that a publisher sends. KLV needs MPEG-TS, and so a `udp://` address."""

    kind: Literal["sei", "klv", "mavlink"]
    route: Callable[[float], Camera] = crossing_route
    """The route that the video shows. It must be a module's own function, to be pickled."""
    mavlink_port: int = 0
    """The port on this computer to which MAVLink is sent."""
    video_delay_s: float = 0
    """How far the video is behind the MAVLink."""


def simulated_loop() -> Iterator[Picture]:
    flight = SimulatedFlight(size=SIZE, route=crossing_route)
    return (flight.frame_at(number / RATE).pixels for number in range(LOOP_S * RATE))


def benchmark_pictures(video: Path | None) -> Iterator[Picture]:
    return (each.pixels for each in read_file(video, lambda: False)) if video else simulated_loop()


def write_loop(path: Path, pictures: Iterable[Picture], size: tuple[int, int] = SIZE) -> None:
    options = {"preset": "superfast", "bf": "0", "g": str(_KEYFRAME_EVERY), "sc_threshold": "0"}
    with av.open(f"file:{path}", "w", "mp4") as output:
        stream = output.add_stream("libx264", RATE, options, width=size[0], height=size[1])
        codec = stream.codec_context
        codec.pix_fmt, codec.bit_rate = "yuv420p", _BITS_A_SECOND
        codec.colorspace = _BT601_MATRIX
        for pixels in itertools.islice(pictures, LOOP_S * RATE):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        output.mux(stream.encode())


class Publisher:
    """Sends a looped video by RTMP, or as MPEG-TS by UDP. Its clock runs on through a dropout, and
    is `time.monotonic()`.

    It is a process, as PyAV holds the interpreter's lock while it connects, and a receiver in the
    same process could then never answer.
    """

    def __init__(self, video: Path, address: str, telemetry: SentTelemetry | None = None) -> None:
        context = multiprocessing.get_context("spawn")
        self._shared = context.RawArray("d", _SENT + _REMEMBERED)
        arguments = (video, address, telemetry, self._shared)
        self._process = context.Process(target=_publish, args=arguments, daemon=True)

    def __enter__(self) -> Self:
        self._process.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.join()

    @property
    def first_keyframe_s(self) -> float:
        """Returns when this connection's first keyframe was sent, or zero if none has been."""
        return self._shared[_FIRST_KEYFRAME]

    def sent_s(self, number: int) -> float:
        """Returns when a frame was sent. Only the last few hundred frames are remembered."""
        return self._shared[_SENT + number % _REMEMBERED]

    def drop(self, seconds: float, *, silently: bool) -> None:
        """Stops sending for a while. `silently` leaves the connection open, like a radio fault."""
        self._shared[_SILENTLY], self._shared[_DOWN_UNTIL] = silently, time.monotonic() + seconds


def _publish(
    video: Path, address: str, telemetry: SentTelemetry | None, shared: MutableSequence[float]
) -> None:
    kind = telemetry.kind if telemetry else None
    delay_s = telemetry.video_delay_s if telemetry and kind == "mavlink" else 0
    with av.open(f"file:{video}") as source, contextlib.suppress(av.FFmpegError):
        original = source.streams.video[0]

        def state_at(time_s: float) -> AircraftState:
            assert telemetry
            return telemetry.route(time_s).aircraft_state(original.width / original.height)

        def send_mavlink(time_s: float) -> None:
            assert telemetry
            datagram = b"".join(encode_mavlink(state_at(time_s), time_s))
            with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as radio:
                radio.sendto(datagram, ("127.0.0.1", telemetry.mavlink_port))

        loop = [(bytes(each), each.is_keyframe) for each in source.demux(video=0) if each.size]
        output, abandoned, started_s = None, list[av.container.OutputContainer](), 0.0
        for number, (data, keyframe) in enumerate(itertools.cycle(loop)):
            time.sleep(max(started_s + number / RATE - time.monotonic(), 0))
            time_s, is_report_due = number / RATE, number % _FRAMES_A_REPORT == 0
            if kind == "mavlink" and is_report_due and started_s:
                send_mavlink(time_s + delay_s)
            if time.monotonic() < shared[_DOWN_UNTIL]:
                abandoned += filter(None, [output])
                output, shared[_FIRST_KEYFRAME] = None, 0
                while abandoned and not shared[_SILENTLY]:
                    _close(abandoned.pop())
                continue
            if not output:
                container, options = _CONTAINERS[address.partition(":")[0]]
                output = av.open(address, "w", container, dict(options))
                stream = output.add_stream_from_template(original)
                klv_stream = output.add_data_stream("klv") if kind == "klv" else None
                output.start_encoding()
                if not started_s:
                    started_s = time.monotonic() + delay_s
                    while (left_s := started_s - time.monotonic()) > 0:  # the video is on its way
                        send_mavlink(max(delay_s - left_s, 0))
                        time.sleep(min(left_s, _FRAMES_A_REPORT / RATE))
            if klv_stream and is_report_due:
                output.mux(_packet(encode_klv(state_at(time_s), time.time()), klv_stream, number))
            sei = encode_sei(state_at(time_s)) if kind == "sei" else b""
            packet = _packet(len(sei).to_bytes(4) + sei + data if sei else data, stream, number)
            packet.is_keyframe = keyframe
            shared[_SENT + number % _REMEMBERED] = time.monotonic()
            if keyframe and not shared[_FIRST_KEYFRAME]:
                shared[_FIRST_KEYFRAME] = time.monotonic()
            output.mux(packet)


def _packet(data: bytes, stream: av.stream.Stream, number: int) -> av.Packet:
    packet = av.Packet(data)
    packet.pts = packet.dts = number
    packet.stream, packet.time_base = stream, Fraction(1, RATE)
    return packet


def _close(output: av.container.OutputContainer) -> None:
    with contextlib.suppress(av.FFmpegError):  # the other end may have hung up first
        output.close()
