"""Reads a file's sound as stereo float32 samples that line up with its frames."""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from app.video.containers import open_file

SAMPLE_RATE = 48_000
_JITTER_SAMPLES = SAMPLE_RATE // 50  # timestamps are rounded, so less is no gap or overlap
_LEAD_S = 0.5  # a decoder needs the packets before the first one wanted


def has_sound(path: Path) -> bool:
    with open_file(path) as container:
        return any(stream.codec_context for stream in container.streams.audio[:1])


class Sound:
    """Reads sound onwards from a time on the file's own clock, with silence where there is none."""

    def __init__(self, path: Path | None = None, start_s: float = 0) -> None:
        self._container = open_file(path) if path and has_sound(path) else None
        self._blocks = _blocks(self._container, start_s) if self._container else iter(())
        self._start_s = start_s
        self._samples_read = 0
        self._pending = 0, np.zeros((2, 0), np.float32)

    def close(self) -> None:
        if self._container:
            self._container.close()

    def read(self, count: int) -> np.ndarray:
        samples = np.zeros((2, count), np.float32)
        while True:
            position, block = self._pending
            offset = position - self._samples_read
            part = block[:, max(-offset, 0) : max(count - offset, 0)]
            samples[:, max(offset, 0) :][:, : part.shape[1]] = part
            if offset + block.shape[1] >= count or not (timed := next(self._blocks, None)):
                break
            block_end = position + block.shape[1]
            position = round((timed[0] - self._start_s) * SAMPLE_RATE)
            joins = block.size and abs(position - block_end) < _JITTER_SAMPLES
            self._pending = block_end if joins else position, timed[1]
        self._samples_read += count
        return samples


def _blocks(container: InputContainer, start_s: float) -> Iterator[tuple[float, np.ndarray]]:
    resampler_for = functools.cache(lambda *_: av.AudioResampler("fltp", "stereo", SAMPLE_RATE))
    with contextlib.suppress(av.FFmpegError):  # the rest of the file cannot be read
        if start_s > _LEAD_S:
            container.seek(round((start_s - _LEAD_S) * av.time_base))
        for packet in container.demux(audio=0):
            with contextlib.suppress(av.FFmpegError):
                for frame in packet.decode():
                    assert isinstance(frame, av.AudioFrame)
                    resampler = resampler_for(frame.format.name, frame.layout.name, frame.rate)
                    for block in resampler.resample(frame):
                        yield block.time or 0, block.to_ndarray()
