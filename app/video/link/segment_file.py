"""Records a live stream into a fragmented MP4, without decoding it."""

import os
from pathlib import Path

import av

from app.video.containers import USUAL_FRAME_S
from app.video.link.clock import TICK, TimestampedUnit

_OPTIONS = {
    "movflags": "frag_keyframe+delay_moov+default_base_moof",
    "frag_duration": "350000",
    "flush_packets": "1",
    # So that the file's clock is the feed's, less `start_s`.
    "use_editlist": "0",
    "avoid_negative_ts": "disabled",
}


class SegmentFile:
    """An MP4 being written by one thread. It is always readable up to its last half second."""

    def __init__(self, path: Path, first: TimestampedUnit, size: tuple[int, int]) -> None:
        self.start_s = self.last_s = first.dts_s
        self.format = first.access_unit.format
        self._on_disk = path.open("xb")
        self._output = av.open(f"file:{path}", "w", "mp4", dict(_OPTIONS))
        self._stream = self._output.add_mux_stream(
            first.access_unit.codec, width=size[0], height=size[1]
        )
        self._stream.time_base = TICK
        self._begun = False

    def write(self, unit: TimestampedUnit) -> None:
        access_unit = unit.access_unit
        packet = av.Packet(access_unit.data if self._begun else access_unit.startable_data)
        packet.stream, packet.time_base = self._stream, TICK
        packet.dts = round((unit.dts_s - self.start_s) / TICK)
        packet.pts = round((unit.pts_s - self.start_s) / TICK)
        packet.duration = round((unit.dts_s - self.last_s or USUAL_FRAME_S) / TICK)
        packet.is_keyframe = access_unit.is_recovery_point or not self._begun
        self._begun, self.last_s = True, unit.dts_s
        self._output.mux(packet)

    def sync(self) -> None:
        """Flushes to disk in case of a power cut. A killed process loses nothing either way."""
        os.fsync(self._on_disk.fileno())

    def close(self) -> None:
        with self._on_disk:
            self._output.close()
            self.sync()
