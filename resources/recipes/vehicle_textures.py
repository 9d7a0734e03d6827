"""Makes the vehicle scenes' textures, and imitates the camera. Pixels are 8-bit, for speed."""

import functools

import cv2
import numpy as np
from numpy.random import Generator
from pasting import rough_noise

from detector.images import Picture

_NOISE_PX, _NOISE_GRAIN_PX = 1024, 24


def grain(side_px: int, grain_px: float, spread: float, rng: Generator) -> np.ndarray:
    """Returns a square of values around 128, with detail at about `grain_px` and below."""
    span = int(np.clip(side_px * _NOISE_GRAIN_PX / grain_px, 8, _NOISE_PX - 1))
    top, left = rng.integers(_NOISE_PX - span, size=2)
    piece = cv2.resize(_noise()[top : top + span, left : left + span], (side_px, side_px))
    return cv2.addWeighted(piece, spread / 40, piece, 0, 128 - 128 * spread / 40)


def regraded(tile: Picture, rng: Generator) -> Picture:
    """Returns ground in another season: lush, dry or grey, and of a middling brightness."""
    saturation = rng.uniform(0.25, 1.15)
    mix = saturation * np.eye(3) + (1 - saturation) / 3
    if rng.random() < 0.35:
        mix = np.array([[0.35, 0.65, 0], [0.35, 0.62, 0], [0, 0.1, 0.84]]) @ mix
    gain = min(rng.uniform(70, 135) / np.mean(cv2.mean(tile)[:3]), 2)
    return np.asarray(cv2.transform(tile, mix * gain), np.uint8)


def snowed_on(tile: Picture, rng: Generator) -> Picture:
    cover = cv2.merge([grain(len(tile), rng.uniform(30, 200), 25, rng)] * 3)
    return np.asarray(
        cv2.addWeighted(tile, 0.45, cover, rng.uniform(0.2, 0.6), rng.uniform(90, 130)), np.uint8
    )


def crown(foliage: Picture, side_px: int, rng: Generator, *, bare: bool) -> np.ndarray:
    """Returns a tree from above, as premultiplied RGBA."""
    colour: np.ndarray
    if bare:
        alpha = _branches(side_px, rng)
        colour = np.full(
            (side_px, side_px, 3), np.multiply((1.1, 1, 0.85), rng.uniform(45, 140)), np.uint8
        )
    else:
        colour = regraded(np.asarray(cv2.resize(foliage, (side_px, side_px)), np.uint8), rng)
        colour = cv2.convertScaleAbs(colour, alpha=rng.uniform(0.55, 1))
        edge = cv2.addWeighted(
            cv2.resize(_dome(), (side_px, side_px)),
            1,
            grain(side_px, side_px / 6, 30, rng),
            1,
            -190,
        )
        alpha = cv2.convertScaleAbs(edge, alpha=12)
    return cv2.merge([cv2.multiply(colour, cv2.merge([alpha] * 3), scale=1 / 255), alpha])


def photographed(pixels: Picture, rng: Generator) -> Picture:
    """Lays tone, blur, sharpening and noise over ground and sprites alike."""
    gamma, black, white = np.exp(rng.normal(0, 0.17)), rng.uniform(-12, 30), rng.uniform(225, 290)
    if rng.random() < 0.05:  # dusk
        black, white = 0, rng.uniform(120, 170)
    curves = black + np.linspace(0, 1, 256)[:, None, None] ** gamma * (white - black) * rng.normal(
        1, 0.025, 3
    )
    toned = cv2.LUT(pixels, curves.clip(0, 255).astype(np.uint8))
    soft = cv2.GaussianBlur(toned, (5, 5), rng.uniform(0.35, 1))
    sharpening = max(rng.uniform(-0.6, 1.5), 0)
    sharp = cv2.addWeighted(soft, 1 + sharpening, cv2.blur(soft, (3, 3)), -sharpening, 0)
    top, left = rng.integers(_NOISE_PX - len(pixels), size=2)
    noise, strength = (
        _sensor_noise()[top : top + len(pixels), left : left + len(pixels)],
        rng.uniform(0, 0.05),
    )
    return np.asarray(cv2.addWeighted(sharp, 1, noise, strength, -128 * strength), np.uint8)


def _branches(side_px: int, rng: Generator) -> np.ndarray:
    alpha = np.zeros((side_px, side_px), np.uint8)
    tips, angles = np.full((6, 2), side_px / 2), rng.uniform(0, 2 * np.pi, 6)
    for level, share in enumerate((0.16, 0.14, 0.11, 0.08)):
        reach = side_px * share * rng.uniform(0.4, 1, (len(tips), 1))
        ends = tips + reach * np.column_stack([np.cos(angles), np.sin(angles)])
        lines = list(np.stack([tips, ends], axis=1).astype(np.int32))
        cv2.polylines(alpha, lines, False, (230 - 40 * level,), 1 + side_px // (90 * (level + 1)))
        tips, angles = ends.repeat(3, axis=0), rng.normal(angles.repeat(3), 0.6)
    return cv2.GaussianBlur(alpha, (3, 3), 0.6)


@functools.cache
def _noise() -> np.ndarray:
    noise = rough_noise((_NOISE_PX, _NOISE_PX), _NOISE_GRAIN_PX, np.random.default_rng(0))
    return (128 + 40 * noise).clip(0, 255).astype(np.uint8)


@functools.cache
def _sensor_noise() -> np.ndarray:
    return np.random.default_rng(0).integers(0, 256, (_NOISE_PX, _NOISE_PX, 3), np.uint8)


@functools.cache
def _dome() -> np.ndarray:
    across = np.linspace(-1, 1, 64)
    return (255 * (1 - np.hypot(across, across[:, None]) ** 2)).clip(0, 255).astype(np.uint8)
