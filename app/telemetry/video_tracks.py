"""Reads the telemetry inside a video file: a subtitle track, KLV, `djmd` or DJI's SEI."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from app.system.threads.progress import OnProgress
from app.telemetry.omissions import Omissions
from app.telemetry.samples import SAMPLE, Readings, Series, blank, cleaned
from app.telemetry.streams.djmd import DjmdDecoder
from app.telemetry.streams.klv import KlvDecoder
from app.telemetry.streams.sei import SeiDecoder
from app.telemetry.subtitles import read_cues
from app.video.containers import open_file
from app.video.side_tracks import SidePacket, SideTracks

_PROBED_FRAMES = 10  # DJI puts its message in every frame


def read_video_tracks(path: Path, progress: OnProgress) -> Readings:
    """Reads only the first few frames of a video that has no telemetry."""
    cues: list[tuple[float, str]] = []
    decoded: dict[int, _Track] = defaultdict(_Track)
    with open_file(path) as container:
        tracks = SideTracks(container)
        for packet in tracks.packets(progress):
            if packet.stream.type == "subtitle":
                cues.append((packet.time_s, packet.text))
                continue
            (track := decoded[packet.stream.index]).take(packet)
            is_clock = tracks.has_klv and packet.stream.type == "video"  # KLV may have no times
            if not (track.is_promising or is_clock):
                tracks.drop(packet.stream)
    subtitles = read_cues((time_s - tracks.origin_s, text) for time_s, text in cues)
    binary = [each.readings(tracks.origin_s) for _, each in sorted(decoded.items())]
    fullest = max(binary, key=_worth, default=Readings(blank(0)))
    return combined(subtitles, fullest)


def has_angles(readings: Readings) -> bool:
    return bool(np.isfinite(readings.samples["pitch_deg"]).any())


def combined(subtitles: Readings, binary: Readings) -> Readings:
    """Chooses between two records of one video. Consumer aircraft have the lens and the clock only
    in their subtitles, and the gimbal's angles only in `djmd`, so those two are merged."""
    if not len(subtitles.samples):
        return replace(binary, omissions=(*subtitles.omissions, *binary.omissions))
    if has_angles(subtitles) or not has_angles(binary):
        return subtitles
    samples = binary.samples.copy()
    written = Series(subtitles.samples).at(samples["time_s"])
    groups = ["lat", "lon", "rounding_deg"], ["focal_35mm", "zoom"], ["height_m"], ["speed_m_s"]
    for names in (*groups, ["clock_s"]):
        if np.isnan(samples[names[0]]).all() and np.isfinite(written[names[0]]).any():
            samples[names] = written[names]
    return replace(binary, samples=samples, take_off=subtitles.take_off)


def _worth(readings: Readings) -> tuple[int, ...]:
    fixes = int(np.isfinite(readings.samples["lat"]).sum())
    return has_angles(readings), fixes, len(readings.samples), len(readings.omissions)


class _Track:
    """Decodes one track with the decoder that its kind calls for, and collects its samples."""

    def __init__(self) -> None:
        self._sei, self._klv, self._djmd = SeiDecoder(), KlvDecoder(), DjmdDecoder()
        self._records, self._packets, self._form = bytearray(), 0, ""
        self.is_promising = True

    def take(self, packet: SidePacket) -> None:
        self._packets += 1
        if packet.stream.type == "video":
            self._form = "SEI messages"
            samples = self._sei.decode(packet.nals, packet.codec_name, packet.time_s)
            self.is_promising = self._packets < _PROBED_FRAMES or bool(
                self._records or len(samples)
            )
        elif packet.stream.name == "klv":
            self._form, samples = "KLV track", self._klv.decode(packet.data, packet.time_s)
        else:
            self._form, samples = "djmd track", self._djmd.decode(packet.data, packet.time_s)
            self.is_promising = self._djmd.knows_schema
        self._records += samples.tobytes()

    def readings(self, origin_s: float) -> Readings:
        samples = np.frombuffer(self._records, SAMPLE).copy()
        samples["time_s"] = np.round(samples["time_s"] - origin_s, 6)
        damaged = self._klv.damaged + self._djmd.damaged * self._djmd.knows_schema
        omissions = Omissions("packets", len(samples) + damaged)
        omissions.drop_readings("damaged", damaged)
        samples, phrases = cleaned(samples[samples["time_s"] >= 0], omissions), omissions.phrases()
        if self._djmd.schema and not self._djmd.knows_schema:
            phrases += (f"the djmd track (Skytally does not know {self._djmd.schema[:40]!r})",)
        is_klv = self._form == "KLV track"
        return Readings(
            samples, omissions=phrases, form=self._form, in_utc=is_klv, above_scene=is_klv
        )
