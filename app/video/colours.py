"""Converts HDR (HLG, PQ) and wide-gamut (BT.2020, P3) pictures to ordinary BT.709.

The curves are those of ITU-R BT.2100, and the level of white is that of BT.2408.
"""

import functools
from typing import NamedTuple, Self

import cv2
import numpy as np
from av import VideoCodecContext, VideoFrame
from av.video.reformatter import ColorPrimaries, Colorspace, ColorTrc

from detector.errors import UserError
from detector.images import Picture

# FFmpeg's numbers for the matrix between YUV and RGB, which PyAV does not name.
_RGB_MATRIX, _BT2020_MATRICES = 0, (9, 10)
_UNKNOWN_MATRICES = (2, 3)  # unspecified and reserved
_ORDINARY_MATRICES = (1, 4, 5, 6, 7)  # BT.709, BT.601 and their forerunners
_UNTAGGED = 2  # for the matrix, the primaries and the transfer alike
_HD_FROM_LINES = 720

_HDR_TRANSFERS = (ColorTrc.ARIB_STD_B67, ColorTrc.SMPTE2084)
_WHITE_NITS = 203.0
_HLG_PEAK_NITS, _HLG_SYSTEM_GAMMA, _PQ_PEAK_NITS = 1000.0, 1.2, 10_000.0
_SDR_GAMMA = 2.4  # BT.1886
_KNEE = 0.75  # HDR light above this share of white is compressed, so that highlights keep detail

# The CIE x and y of red, green and blue. BT.601's are so near BT.709's that they are left alone.
_BT709_XY = ((0.64, 0.33), (0.30, 0.60), (0.15, 0.06))
_P3_XY = ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06))
_WIDE_GAMUTS_XY: dict[int, tuple[tuple[float, float], ...]] = {
    ColorPrimaries.BT2020: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),
    ColorPrimaries.SMPTE431: _P3_XY,
    ColorPrimaries.SMPTE432: _P3_XY,
}
_D65_XY = (0.3127, 0.3290)

_RGB_BITS = 0xFFFFFF  # of an RGBA pixel that is read as a little-endian integer
_STRIP_ROWS = 16  # so that what is being worked on stays in the processor's cache


class ColourTags(NamedTuple):
    """A video's colour metadata, as its container or a frame gives it, in FFmpeg's numbers."""

    matrix: int
    primaries: int
    transfer: int
    range: int

    @classmethod
    def of(cls, source: VideoCodecContext | VideoFrame) -> Self:
        return cls(source.colorspace, source.color_primaries, source.color_trc, source.color_range)

    @property
    def is_blank(self) -> bool:
        return self.matrix == self.primaries == self.transfer == _UNTAGGED

    def fill_in(self, frame: VideoFrame) -> None:
        """Gives an untagged frame these tags, as FFmpeg's H.265 decoder drops the container's."""
        if self.of(frame).is_blank and not self.is_blank:
            frame.colorspace, frame.color_primaries, frame.color_trc, frame.color_range = self


def source_colorspace(frame: VideoFrame) -> Colorspace | None:
    """Returns the YUV matrix to decode a frame with, or None if the frame's own tag will do.

    FFmpeg takes untagged video for standard definition, whatever its size.
    """
    if frame.colorspace in _BT2020_MATRICES:  # FFmpeg refuses the rare constant-luminance form
        return Colorspace.BT2020
    if frame.format.is_rgb or frame.colorspace in _ORDINARY_MATRICES:
        return None
    if frame.colorspace not in (_RGB_MATRIX, *_UNKNOWN_MATRICES):
        raise UserError(
            "The video's colours are in a rare encoding, such as YCgCo or ICtCp, that Skytally "
            "cannot read. Export it again as BT.709, HLG or HDR10."
        )
    if _primaries(frame) == ColorPrimaries.BT2020:
        return Colorspace.BT2020
    is_hd = min(frame.width, frame.height) >= _HD_FROM_LINES
    return Colorspace.ITU709 if is_hd else Colorspace.ITU601


class ColourTable:
    """A lookup table from each 8-bit RGB colour of one kind of video to its BT.709 colour.

    Filling all 16 million entries would take seconds, so each is computed when it is first met.
    Threads can share a table, since they can only write the same values.
    """

    def __init__(self, transfer: int, primaries: int) -> None:
        self._transfer = transfer
        to_xyz = _rgb_to_xyz(_WIDE_GAMUTS_XY.get(primaries, _BT709_XY))
        self._luminance_weights = to_xyz[1].astype(np.float32)
        self._to_bt709 = np.linalg.solve(_rgb_to_xyz(_BT709_XY), to_xyz).astype(np.float32)
        self._entries = np.zeros(_RGB_BITS + 1, "<u4")  # RGBA; opaque, and so not zero, once known

    def convert(self, rgba: np.ndarray) -> Picture:
        result = np.empty((*rgba.shape[:2], 3), np.uint8)
        colours = rgba.view("<u4")
        for top in range(0, len(rgba), _STRIP_ROWS):
            rows = slice(top, top + _STRIP_ROWS)
            indices = np.bitwise_and(colours[rows], _RGB_BITS, dtype=np.intp)
            found = self._entries.take(indices)
            if not found.min():
                self._fill(np.unique(indices[found == 0]))
                found = self._entries.take(indices)
            cv2.cvtColor(found.view(np.uint8), cv2.COLOR_RGBA2RGB, dst=result[rows])
        return result

    def _fill(self, indices: np.ndarray) -> None:
        rgba = indices.astype("<u4")[:, None].view(np.uint8)
        light = self._light(rgba[:, :3].astype(np.float32) / 255)
        light = np.einsum("ij,nj->ni", self._to_bt709, light).clip(min=0)
        if self._transfer in _HDR_TRANSFERS:
            light = _compress_highlights(light)
        rgba[:, :3] = np.rint(255 * light.clip(max=1) ** (1 / _SDR_GAMMA))
        rgba[:, 3] = 255
        self._entries[indices] = rgba.view("<u4")[:, 0]

    def _light(self, signal: np.ndarray) -> np.ndarray:
        """Returns the linear light that a display would give, scaled so that white is 1."""
        if self._transfer == ColorTrc.ARIB_STD_B67:
            scene = _hlg_scene_light(signal)
            luminance = (scene * self._luminance_weights).sum(axis=1, keepdims=True)
            return scene * luminance ** (_HLG_SYSTEM_GAMMA - 1) * (_HLG_PEAK_NITS / _WHITE_NITS)
        if self._transfer == ColorTrc.SMPTE2084:
            return _pq_display_light(signal) * (_PQ_PEAK_NITS / _WHITE_NITS)
        return signal**_SDR_GAMMA


def colour_table_for(frame: VideoFrame) -> ColourTable | None:
    """Returns the lookup table that converts this frame, or None if it needs no conversion."""
    primaries = _primaries(frame)
    if frame.color_trc in _HDR_TRANSFERS or primaries in _WIDE_GAMUTS_XY:
        return _shared_table(frame.color_trc, primaries)
    return None


@functools.lru_cache(maxsize=3)  # each can grow to 64 MB
def _shared_table(transfer: int, primaries: int) -> ColourTable:
    return ColourTable(transfer, primaries)


def _primaries(frame: VideoFrame) -> int:
    """Returns the frame's primaries. If they are untagged, HDR or its matrix implies BT.2020."""
    implies_bt2020 = frame.color_trc in _HDR_TRANSFERS or frame.colorspace in _BT2020_MATRICES
    if frame.color_primaries == ColorPrimaries.UNSPECIFIED and implies_bt2020:
        return ColorPrimaries.BT2020
    return frame.color_primaries


def _rgb_to_xyz(primaries_xy: tuple[tuple[float, float], ...]) -> np.ndarray:
    *primaries, white = ([x / y, 1, (1 - x - y) / y] for x, y in (*primaries_xy, _D65_XY))
    columns = np.transpose(primaries)
    return columns * np.linalg.solve(columns, white)


def _hlg_scene_light(signal: np.ndarray) -> np.ndarray:
    """Applies the inverse of HLG's OETF, which gives scene light from 0 to 1."""
    a, b, c = 0.17883277, 0.28466892, 0.55991073
    return np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - c) / a) + b) / 12)


def _pq_display_light(signal: np.ndarray) -> np.ndarray:
    """Applies PQ's EOTF, which gives display light from 0 to 1."""
    m1, m2 = 2610 / 16384, 2523 / 32
    c1, c2, c3 = 3424 / 4096, 2413 / 128, 2392 / 128
    root = signal ** (1 / m2)
    return ((root - c1).clip(min=0) / (c2 - c3 * root)) ** (1 / m1)


def _compress_highlights(light: np.ndarray) -> np.ndarray:
    """Applies Reinhard's curve above the knee. A pixel's channels scale alike, to keep its hue."""
    brightest = light.max(axis=1, keepdims=True).clip(min=_KNEE)
    excess = (brightest - _KNEE) / (1 - _KNEE)
    return light * (_KNEE + (1 - _KNEE) * excess / (1 + excess)) / brightest
