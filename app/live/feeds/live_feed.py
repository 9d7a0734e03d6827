"""A drone's feed: one thread keeps the link up and feeds the recorder, and another decodes.

link -> recorder
    '-> decoder -> frames
"""

import contextlib
import queue
import threading
import time
from collections import deque
from collections.abc import Callable

from app.live.feeds.feed import Feed, FeedState
from app.live.feeds.recorder import Recorder
from app.live.feeds.sources import FeedSource
from app.live.positions.receivers import MavlinkListener, StreamReader
from app.live.records import Frame
from app.system.threads.progress import Notify
from app.system.threads.worker import Worker
from app.video.link.clock import StreamClock, TimestampedUnit
from app.video.link.decoding import LiveDecoder
from app.video.link.nals import AccessUnitAssembler
from app.video.link.protocol import LinkDown

STALE_AFTER_S = 0.7
_RETRY_S = (0.1, 1.5)  # the first wait, which doubles, and the longest
_TOO_LATE_S = 1.0
_KEYFRAME_WAIT_S = 3.0
_LONGEST_LEAD_IN = _MOST_USELESS_PACKETS = 360  # twelve seconds
_UNDESCRIBED = (
    "Data is arriving, but no picture. Have the sender use H.264, and repeat its SPS and PPS."
)


class LiveFeed(Feed):
    def __init__(
        self, source: FeedSource, on_frame: Callable[[Frame], None], notify: Notify
    ) -> None:
        super().__init__(source, on_frame, notify)
        assert source.link
        self.recorder: Recorder | None = None
        self.received_bytes = 0
        self._fed: Recorder | None = None
        self._since_keyframe: list[TimestampedUnit] = []
        self._assembler, self._clock = AccessUnitAssembler(), StreamClock()
        self._link = source.link(notify)
        self.waiting = self.trouble = self._link.waiting
        self._recent: deque[tuple[float, int]] = deque(maxlen=120)
        self._undecoded: queue.SimpleQueue[TimestampedUnit | None] = queue.SimpleQueue()

    @property
    def silent_s(self) -> float:
        return 0 if self._last_frame_s is None else time.monotonic() - self._last_frame_s

    @property
    def bytes_a_second(self) -> float:
        recent = list(self._recent.copy()) or [(0, 0)]
        (first_s, first), (last_s, last) = recent[0], recent[-1]
        return (last - first) / max(last_s - first_s, 0.1)

    def now_s(self) -> float:
        return super().now_s() + (self.silent_s if self.state is FeedState.STALLED else 0)

    def stop(self) -> None:
        super().stop()
        self._link.interrupt()

    def _telemetry_receiver(self, notify: Notify) -> Worker | None:
        if not (address := self.source.mavlink_at):
            return None
        return MavlinkListener(address, self.telemetry, lambda: self._clock.settled_lag_s)

    def _state_under_way(self) -> FeedState:
        return FeedState.STALLED if self.silent_s > STALE_AFTER_S else FeedState.PLAYING

    def _play(self) -> None:
        self._link.open()
        decoding = threading.Thread(target=self._decode, name="skytally-decoder", daemon=True)
        decoding.start()
        try:
            wait_s = 0.0
            while not self._stopping.wait(wait_s):
                self._clock.reconnect()
                before = self.received_bytes
                try:
                    self._receive()
                    self.trouble = self._link.waiting
                except LinkDown as error:
                    self.trouble = str(error)
                worked = self.received_bytes > before or self._link.listens
                wait_s = _RETRY_S[0] * (not self._link.listens) if worked else _longer(wait_s)
        finally:
            self._undecoded.put(None)
            self._link.close()
            decoding.join()

    def _receive(self) -> None:
        if not self._link.is_connectionless:
            self._assembler = AccessUnitAssembler()
        useless, self._since_keyframe = 0, []
        reader = StreamReader(self.telemetry)
        with contextlib.closing(self._link.receive(self._stopping.is_set)) as packets:
            for packet in packets:
                if self._stopping.is_set():
                    return
                access_unit = self._assembler.take(packet)
                useless = 0 if access_unit else useless + 1
                if access_unit:
                    unit = self._clock.stamp(packet, access_unit, time.monotonic(), time.time())
                    reader.take(packet, unit)
                    self._hand_on(unit)
                elif useless > _MOST_USELESS_PACKETS:
                    self.trouble = _UNDESCRIBED

    def _hand_on(self, unit: TimestampedUnit) -> None:
        self.received_bytes += sum(map(len, unit.access_unit.nals))
        self._recent.append((unit.arrived_s, self.received_bytes))
        self.trouble = ""
        if unit.access_unit.keyframe or len(self._since_keyframe) > _LONGEST_LEAD_IN:
            self._since_keyframe = []
        if recorder := self.recorder:
            # One that starts between keyframes needs the pictures since the last.
            for earlier in self._since_keyframe if recorder is not self._fed else ():
                recorder.frames_before -= 1
                recorder.put(earlier)
            recorder.put(unit)
        self._fed = recorder
        self._since_keyframe.append(unit)
        self._undecoded.put(unit)

    def _decode(self) -> None:
        """Decodes the queued pictures. A computer that falls behind skips to a fresh keyframe,
        rather than show ever older pictures as live. Those skipped are still recorded."""
        decoder, number, skipping_since_s = LiveDecoder(), 0, None
        try:
            while (unit := self._undecoded.get()) and not self._stopping.is_set():
                now_s = time.monotonic()
                if now_s - unit.arrived_s > _TOO_LATE_S:
                    skipping_since_s = now_s
                    decoder.restart()
                    continue
                waiting = skipping_since_s and now_s - skipping_since_s < _KEYFRAME_WAIT_S
                if waiting and not unit.access_unit.keyframe:
                    continue
                skipping_since_s = None
                for time_s, arrived_s, pixels, damaged in decoder.decode(unit):
                    self._deliver(Frame(self.id, number, time_s, arrived_s, pixels, damaged))
                    number += 1
        except Exception as error:
            self._fail(error)
            while self._undecoded.get():  # the recording goes on
                pass


def _longer(wait_s: float) -> float:
    return min(max(2 * wait_s, _RETRY_S[0]), _RETRY_S[1])
