"""Reads the packets of a video file in which cameras put telemetry, without decoding pictures."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

import av
from av.container import InputContainer
from av.stream import Discard, Stream

from app.system.threads.progress import OnProgress
from app.video.link.nals import split_at_start_codes, split_by_lengths

_LENGTH_BYTES = {"mov_text": 2}
_PACKETS_A_REPORT = 20
_PREFIX_SIZE_AT = {"h264": 4, "hevc": 21}  # in the codec's configuration record


class SidePacket(NamedTuple):
    stream: Stream
    time_s: float
    """This is on the file's own clock: see `SideTracks.origin_s`."""
    data: bytes

    @property
    def codec_name(self) -> str:
        return codec.name if (codec := self.stream.codec_context) else ""

    @property
    def text(self) -> str:
        """The text of a subtitle cue."""
        skipped = _LENGTH_BYTES.get(self.codec_name, 0)
        return self.data[skipped:].decode(errors="replace") + "\n"

    @property
    def nals(self) -> list[bytes]:
        """The NAL units of a frame, or none unless it is of H.264 or H.265."""
        codec = self.stream.codec_context
        if not codec or (at := _PREFIX_SIZE_AT.get(codec.name)) is None:
            return []
        if (record := codec.extradata or b"").startswith(b"\1"):
            return split_by_lengths(self.data, (int.from_bytes(record[at : at + 1]) & 3) + 1)
        return split_at_start_codes(self.data)


class SideTracks:
    """Reads a file's frames, subtitles and data tracks in one pass. A track that is dropped is no
    longer read from the disk, and the pass ends once all are."""

    def __init__(self, container: InputContainer) -> None:
        self._container, streams = container, container.streams
        video = [each for each in streams.video[:1] if each.codec_context]
        # Only in an MP4 can an unknown track be looked at without reading the whole file.
        is_mp4 = "mp4" in container.format.name
        data = [each for each in streams.data if is_mp4 or each.name == "klv"]
        subtitles = [each for each in streams.subtitles if each.codec_context]
        self._wanted = {each.index for each in (*video, *data, *subtitles)}
        self.has_klv = any(each.name == "klv" for each in data)
        self._start_s = sum(float((each.start_time or 0) * (each.time_base or 0)) for each in video)
        self._keyframe_s: float | None = None
        for stream in streams:
            if stream.index not in self._wanted:
                self.drop(stream)

    @property
    def origin_s(self) -> float:
        """The time of the first frame that can be shown. A captured stream begins before it."""
        return self._start_s if self._keyframe_s is None else max(self._start_s, self._keyframe_s)

    def drop(self, stream: Stream) -> None:
        stream.discard = Discard.all
        self._wanted.discard(stream.index)

    def packets(self, progress: OnProgress) -> Iterator[SidePacket]:
        """Yields the packets. One with no time of its own gets that of the latest frame."""
        latest_frame_s, size_bytes = self._start_s, self._container.size
        with contextlib.suppress(av.FFmpegError):  # what came before the damage still counts
            for number, packet in enumerate(self._container.demux(), 1):
                if number % _PACKETS_A_REPORT == 0 and packet.pos and size_bytes:
                    progress(packet.pos / size_bytes)
                if packet.size and (stream := packet.stream) and stream.index in self._wanted:
                    time_s = latest_frame_s
                    if packet.pts is not None and packet.time_base:
                        time_s = float(packet.pts * packet.time_base)
                    if stream.type == "video":
                        latest_frame_s = max(latest_frame_s, time_s)
                        if packet.is_keyframe and self._keyframe_s is None:
                            self._keyframe_s = time_s
                    yield SidePacket(stream, time_s, bytes(packet))
                if not self._wanted:
                    return
