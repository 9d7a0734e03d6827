"""Senders with the faults of real ones, all on loopback, and a feed that records what comes."""

import contextlib
import itertools
import socket
import threading
import time
from dataclasses import dataclass, replace
from fractions import Fraction

import av
import cv2
import numpy as np

from app.flight.store.flight import Flight
from app.flight.store.footage import Footage
from app.live.feeds.live_feed import LiveFeed
from app.live.feeds.recorder import Recorder
from app.video.link import amf
from app.video.link.nals import START, split_at_start_codes
from tests.support.flights import number_on, numbered_pictures
from tests.support.waiting import wait_until

KEY = "k3yk3yk3"


@dataclass(frozen=True)
class Sent:
    data: bytes
    pts_ms: int
    dts_ms: int
    keyframe: bool

    @property
    def nals(self):
        return split_at_start_codes(self.data)

    def keeping(self, *kinds):
        return replace(self, data=b"".join(START + n for n in self.nals if n[0] & 31 in kinds))


def encoded(count=60, size=(256, 128), first=0, codec="libx264", **options):
    """Numbered pictures under a moving texture, 40 ms apart."""
    encoder = av.CodecContext.create(codec, "w")
    encoder.width, encoder.height = size
    encoder.pix_fmt, encoder.time_base, encoder.framerate = "yuv420p", Fraction(1, 1000), 25
    own = {"x265-params": "log-level=none:bframes=0"} if "265" in codec else {"sc_threshold": "0"}
    encoder.options = {"g": "20", "bf": "0", "preset": "veryfast"} | own | options
    noise = np.random.default_rng(0).integers(256, size=(size[1] // 8, size[0] // 4, 3), dtype="u1")
    texture, packets = cv2.resize(noise, None, fx=4, fy=4), []
    for number, pixels in list(enumerate(numbered_pictures(first + count, size)))[first:]:
        pixels[: size[1] // 2] = np.roll(texture, 3 * number, axis=1)
        frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
        frame.pts = 1000 + 40 * number
        packets += encoder.encode(frame)
    return [Sent(bytes(p), p.pts, p.dts, p.is_keyframe) for p in packets + encoder.encode()]


def without_keyframes(count):
    """It refreshes itself in strips. Nothing in it says where decoding may start."""
    sent = encoded(count, **{"x264-params": "intra-refresh=1", "tune": "zerolatency"})
    return [replace(each.keeping(1, 7, 8), keyframe=False) for each in sent[1:]]


def send_with_ffmpeg(
    address, form, sent, pace_s=0.002, codec="h264", silent_audio=False, **options
):
    with av.open(
        address, "w", form, {"flush_packets": "1", "max_interleave_delta": "1"} | options
    ) as output:
        stream = output.add_mux_stream(codec, 25, width=256, height=128)
        if silent_audio:
            output.add_stream("aac", 44_100)
        for each in sent:
            packet = av.Packet(each.data)
            packet.stream, packet.time_base, packet.is_keyframe = (
                stream,
                Fraction(1, 1000),
                each.keyframe,
            )
            packet.pts, packet.dts = each.pts_ms, each.dts_ms
            output.mux(packet)
            time.sleep(pace_s)


class RoughPublisher:
    """An RTMP client that takes the liberties reported of DJI's."""

    def __init__(self, port, key=KEY, repeats_long_times=True, connection=None):
        self.socket = socket.create_connection(("127.0.0.1", port), 20)
        self._repeats, self._time_ms = repeats_long_times, 0
        self.socket.sendall(b"\3" + bytes(2 * 1536))
        self._send(20, amf.encode("connect", 1, connection or {"app": "live"}))
        self._send(20, amf.encode("createStream", 2, None))
        self._send(20, amf.encode("publish", 0, None, key, "live"))
        answer = b""
        while b"NetStream.Publish" not in answer.replace(b"\xc3", b""):
            answer += self.socket.recv(4096) or b"NetStream.Publish"
        self.welcome = b"Publish.Start" in answer.replace(b"\xc3", b"")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def send(self, sent, pace_s=0.002):
        self._send(
            18, amf.encode("@setDataFrame", "onMetaData", {"framerate": 192, "audiocodecid": 10})
        )
        self._send(8, b"\xff\x00")  # sound of no known kind
        for each in sent:
            body = b"".join(len(nal).to_bytes(4) + nal for nal in each.nals)
            head = bytes([0x17 if each.keyframe else 0x27, 1]) + (
                each.pts_ms - each.dts_ms
            ).to_bytes(3)
            self._send(9, head + body, each.dts_ms - self._time_ms)
            self._time_ms = each.dts_ms
            time.sleep(pace_s)

    def _send(self, kind, body, step_ms=0):
        """Never with a full header, and a step back in time as a long, negative one."""
        long = b"" if 0 <= step_ms < 0xFFFFFF else step_ms.to_bytes(4, signed=True)
        channel = 33 if kind == 9 else 3
        head = bytes([64 | channel]) + (0xFFFFFF if long else step_ms).to_bytes(3)
        chunks = [body[at : at + 128] for at in range(0, len(body), 128)]
        between = bytes([0xC0 | channel]) + long * self._repeats
        self.socket.sendall(
            head + len(body).to_bytes(3) + bytes([kind]) + long + between.join(chunks)
        )


def wait_for_port(port):
    def answers():
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    wait_until(answers)


class Receiving:
    """A live feed and its recorder, with no detector."""

    def __init__(self, source, folder):
        self.frames, self.notices, self.folder = [], [], folder
        self.feed = LiveFeed(source, self.frames.append, self.notices.append)
        self.recorder = self.feed.recorder = Recorder(lambda: folder, 0, self.notices.append)
        self.recorder.start()
        self.feed.start()
        if source.publish_at:
            wait_for_port(source.publish_at[1])

    @property
    def numbers(self):
        return [number_on(frame.pixels) for frame in list(self.frames) if not frame.damaged]

    def until_number(self, number):
        wait_until(lambda: number in self.numbers, 30)

    def stop(self):
        for worker in (self.feed, self.recorder):
            worker.stop()
            assert worker.join(30)

    def recorded(self):
        """Its segments, and their shots."""
        self.stop()
        return recorded_in(self.folder)


def recorded_in(folder):
    with Flight(folder) as flight, Footage(folder, flight.segments) as footage:
        return flight.segments, [s for each in flight.segments for s in footage.shots_of(each)]


def numbers_on(shots):
    return [number_on(shot.pixels) for shot in shots]


class LossyRelay:
    """Passes on datagrams to a port, except those that `loses` picks by their number."""

    def __init__(self, target, loses):
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind(("127.0.0.1", 0))
        self._socket.settimeout(0.05)
        self.port, self._over = self._socket.getsockname()[1], threading.Event()
        self._thread = threading.Thread(target=self._run, args=(target, loses))

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._over.set()
        self._thread.join()
        self._socket.close()

    def _run(self, target, loses):
        for number in itertools.takewhile(lambda _: not self._over.is_set(), itertools.count()):
            with contextlib.suppress(TimeoutError):
                datagram = self._socket.recv(1 << 16)
                if not loses(number):
                    self._socket.sendto(datagram, ("127.0.0.1", target))
