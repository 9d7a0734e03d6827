"""Turns the few photographed sites into many kinds of ground and water, as float32 RGB."""

import cv2
import numpy as np
from numpy.random import Generator
from pasting import Sprite, rough_noise, smooth_noise

from detector.images import Picture

# Each has its dark and its light colour: sand, dry grass, heath, red earth, limestone and snow.
_COVERS = np.array([
    [[0.62, 0.54, 0.42], [0.86, 0.8, 0.68]], [[0.33, 0.31, 0.18], [0.74, 0.66, 0.45]],
    [[0.17, 0.21, 0.12], [0.5, 0.48, 0.32]], [[0.36, 0.25, 0.18], [0.7, 0.54, 0.4]],
    [[0.3, 0.32, 0.25], [0.72, 0.7, 0.65]], [[0.7, 0.76, 0.86], [0.95, 0.96, 0.98]],
], np.float32)  # fmt: skip
_SEAS = np.array([
    [0.05, 0.13, 0.25], [0.1, 0.25, 0.4], [0.08, 0.25, 0.24], [0.16, 0.45, 0.47],
    [0.22, 0.3, 0.33], [0.2, 0.3, 0.2],
], np.float32)  # fmt: skip
_SKY = np.array([0.62, 0.7, 0.8], np.float32)


def regraded(tile: Picture, rng: Generator, *, by_water: bool) -> np.ndarray:
    """The tile with other colours: green turns to straw, and brown water to blue."""
    bluer = by_water and rng.random() < 0.5
    gammas = rng.uniform((1.1, 0.95, 0.75), (1.7, 1.1, 1)) if bluer else np.ones(3)
    curves = (np.linspace(0, 1, 256)[:, None, None] ** gammas).astype(np.float32)
    hsv = cv2.cvtColor(cv2.LUT(tile, curves), cv2.COLOR_RGB2HSV)
    if not bluer and rng.random() < 0.5:
        hue = hsv[..., 0] + np.float32(rng.uniform(-35, 15))
        hsv[..., 0] = hue + np.float32(360) * (hue < 0)
    hsv[..., 1] = np.minimum(hsv[..., 1] * rng.uniform(0.5, 1.25), 1)
    pixels = cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)
    return ((pixels - pixels.mean()) * rng.uniform(0.9, 1.5) + rng.uniform(0.3, 0.55)).clip(0, 1)


def covered(tile: Picture, px_per_m: float, rng: Generator) -> np.ndarray:
    """The tile's own detail, in patches of two kinds of ground."""
    shape, detail = tile.shape[:2], texture(tile)
    patches = rough_noise(shape, px_per_m * rng.uniform(1, 6), rng)
    grain = rough_noise(shape, rng.uniform(2, 7), rng)
    level = (
        0.55 + detail * rng.uniform(0.1, 0.25) + grain * rng.uniform(0.03, 0.16) + patches * 0.07
    )
    first, second = (_mixed(dark, light, level) for dark, light in rng.choice(_COVERS, 2))
    share = (patches + detail * 0.3 + grain * 0.3 - rng.uniform(0, 2.5)) * rng.uniform(0.7, 3)
    share = share.clip(0, 1)
    return cv2.blendLinear(first, second, 1 - share, share) * rng.uniform(0.8, 1.05)


def open_sea(shape: tuple[int, ...], px_per_m: float, rng: Generator) -> np.ndarray:
    """Waves that mirror the sky, perhaps with glints, whitecaps and a wake."""
    slopes = _wave_slopes(shape, px_per_m * rng.uniform(0.8, 5), rng)
    water = rng.choice(_SEAS) * rng.uniform(0.75, 1.3, 3).astype(np.float32) ** 0.4
    mirrored = (np.exp(slopes * 0.6) - 0.8) * rng.uniform(0.05, 0.2)
    lace = rough_noise(shape, max(px_per_m * 0.25, 3), rng)
    swell = rough_noise(shape, px_per_m * 3, rng)
    white = (slopes + swell * 0.3 - rng.uniform(2, 4.5)) * 2.5
    white = np.maximum(white, (swell + lace * 0.45 + slopes * 0.25 - rng.uniform(1.6, 4.2)))
    if rng.random() < 0.4:
        wake = _wake(shape, px_per_m, rng)
        white = np.maximum(white, wake * (1.9 + lace * 0.6 + slopes * 0.3) - 0.9)
        mirrored += wake * 0.15
    white = white.clip(0, 0.95)
    sea = _mixed(water, _SKY, mirrored)
    return cv2.blendLinear(sea, np.full_like(sea, 0.96), 1 - white, white)


def foam(rng: Generator) -> Sprite:
    """A splash, a whitecap or a patch of glints, about a metre and a half across."""
    shape = (int(rng.integers(40, 90)), 90)
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in shape), indexing="ij")
    dome = 1 - np.hypot(x, y)
    lace = rough_noise(shape, rng.uniform(4, 20), rng)
    froth = dome * rng.uniform(0.8, 1.8) + lace * 0.25 + rough_noise(shape, 3, rng) * 0.15 - 0.35
    alpha = (froth.clip(0, 1) * (dome * 4).clip(0, 1)).astype(np.float32)
    white = alpha * rng.uniform(0.95, 1.3)  # Foam is often brighter than the camera can record.
    return Sprite(np.dstack([white * 0.96, white, white, alpha]), alpha * 0)


def texture(tile: Picture) -> np.ndarray:
    """The tile's fine detail, as values around 0 with a spread of about 1."""
    grey = cv2.cvtColor(tile, cv2.COLOR_RGB2GRAY).astype(np.float32)
    detail = grey - cv2.blur(grey, (31, 31))
    return 2.5 * np.tanh(detail / (np.abs(detail).mean() * 3.5 + 1))


def _mixed(dark: np.ndarray, light: np.ndarray, level: np.ndarray) -> np.ndarray:
    return cv2.merge([low + (high - low) * level for low, high in zip(dark, light, strict=True)])


def _wave_slopes(shape: tuple[int, ...], length_px: float, rng: Generator) -> np.ndarray:
    """The slopes, with a spread of 1, of waves up to `length_px` long that run with one wind."""
    down = np.fft.fftfreq(shape[0]).astype(np.float32)[:, None]
    right = np.fft.rfftfreq(shape[1]).astype(np.float32)
    frequency, wind = np.hypot(down, right) + 1e-6, rng.uniform(0, np.pi)
    downwind = np.abs(down * float(np.sin(wind)) + right * float(np.cos(wind))) / frequency
    strength = np.exp(-1 / (frequency * length_px) ** 2 - frequency * 5) * downwind**3
    strength /= frequency ** rng.uniform(0.9, 1.5)
    noise = rng.standard_normal((*strength.shape, 2), np.float32).view(np.complex64)[..., 0]
    slopes = np.fft.irfft2(noise * strength, shape).astype(np.float32)
    return slopes / slopes.std()


def _wake(shape: tuple[int, ...], px_per_m: float, rng: Generator) -> np.ndarray:
    """How churned the water is, from 0 to 1, along three trails that spread from one point."""
    trails = np.zeros(shape, np.float32)
    start, heading = rng.uniform(0, shape[::-1]), rng.uniform(0, 2 * np.pi)
    bend = np.linspace(0, rng.normal(0, 0.7), 30)
    for spread, width_m in ((-0.25, 0.4), (0, 1.2), (0.25, 0.4)):
        angles = heading + spread + bend
        path = start + np.cumsum(np.column_stack([np.cos(angles), np.sin(angles)]) * 22, axis=0)
        cv2.polylines(trails, [path.astype(np.int32)], False, (1,), int(width_m * px_per_m) + 1)
    softness_px = int(px_per_m * 0.6) + 3
    return cv2.blur(trails, (softness_px, softness_px)) * (0.5 + smooth_noise(shape, 70, rng) * 0.6)
