"""Reads the subtitle track inside a video, where some cameras put their telemetry."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import av
from av.stream import Discard

from app.video.containers import open_file

_LENGTH_BYTES = {"mov_text": 2}


def embedded_cues(path: Path) -> Iterator[tuple[float, str]]:
    """Yields each cue's time from the start of the video, and its text."""
    with open_file(path) as container:
        if not (tracks := container.streams.subtitles):
            return
        for stream in container.streams:  # or the whole file would be read
            stream.discard = Discard.default if stream.type == "subtitle" else Discard.all
        origin_s = sum(
            float((each.start_time or 0) * (each.time_base or 0))
            for each in container.streams.video[:1]
        )
        with contextlib.suppress(av.FFmpegError):  # what came before the damage still counts
            for packet in container.demux(tracks):
                if packet.pts is not None and packet.time_base and packet.stream.codec_context:
                    text = bytes(packet)[_LENGTH_BYTES.get(packet.stream.codec_context.name, 0) :]
                    time_s = float(packet.pts * packet.time_base) - origin_s
                    yield time_s, text.decode(errors="replace") + "\n"
