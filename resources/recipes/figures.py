"""Builds jointed, clothed people. Before they are laid down they face along x."""

import colorsys
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from solids import Solid, X, Y, Z, ball, capsule, joined, rotation

Range = tuple[float, float]


@dataclass(frozen=True)
class Posture:
    """Ranges of angles in degrees. A limb hangs down at 0, and points forward at 90."""

    lean: Range = (-3, 8)
    thigh: Range = (-5, 8)
    knee: Range = (0, 10)
    arm: Range = (-12, 20)
    elbow: Range = (5, 70)
    leg_spread: Range = (1, 9)
    arm_spread: Range = (5, 20)
    stride: Range = (0, 0)
    """Added to one thigh and the opposite arm, and taken from the others."""
    pitch: Range = (0, 0)
    """Of the whole body: -90 lays it on its back, and 90 on its front."""
    roll: Range = (0, 0)
    """Of the whole body: 90 lays it on its side."""


_SPRAWLED = Posture(
    lean=(0, 4), thigh=(-3, 5), arm=(-8, 8), elbow=(0, 30), leg_spread=(0, 22), arm_spread=(5, 150)
)
_SEATED = Posture(lean=(-20, 30), arm=(-25, 50), elbow=(10, 70), leg_spread=(2, 22))
POSTURES = {
    "standing": Posture(),
    "waving": Posture(arm_spread=(30, 165), elbow=(0, 40)),
    "walking": Posture(thigh=(3, 10), knee=(5, 30), elbow=(10, 45), stride=(8, 24)),
    "running": Posture((8, 20), (10, 25), (25, 90), (-15, 0), (70, 105), stride=(15, 38)),
    "bending": Posture(lean=(35, 80), thigh=(5, 30), knee=(10, 40), arm=(0, 40)),
    "crouching": Posture(lean=(20, 50), thigh=(85, 110), knee=(130, 150), arm=(15, 55)),
    "sitting": replace(_SEATED, thigh=(88, 96), knee=(0, 15)),
    "sitting, knees up": replace(_SEATED, thigh=(120, 140), knee=(85, 110)),
    "sitting on a ledge": replace(_SEATED, thigh=(80, 95), knee=(55, 95)),
    "on the back": replace(_SPRAWLED, pitch=(-90, -88)),
    "on the back, knees up": replace(_SPRAWLED, thigh=(15, 55), knee=(50, 95), pitch=(-90, -88)),
    "on the front": replace(_SPRAWLED, knee=(0, 30), pitch=(88, 90)),
    "on the side": Posture((0, 35), (0, 85), (10, 110), (20, 120), (10, 100), roll=(78, 98)),
}
_POSTURE_WEIGHTS = np.array([6, 1, 6, 2, 1, 2, 2, 2, 1.5, 2, 1, 1.5, 3])
# Each has the range of heights at which the middle of the head is over the water.
_SWIMMING = (
    (Posture(arm=(10, 70), arm_spread=(30, 85), thigh=(0, 60), knee=(20, 90)), (0.06, 0.35)),
    (Posture(arm=(40, 90), thigh=(60, 110), knee=(40, 100), pitch=(-35, -5)), (0.1, 0.4)),
    (Posture(arm=(60, 120), stride=(5, 12), arm_spread=(10, 170), pitch=(70, 84)), (0, 0.08)),
    (replace(_SPRAWLED, pitch=(-84, -72)), (0, 0.07)),
)
_HEAD_OVER_HIPS_M = 0.67
_SKINS = np.array([[0.93, 0.75, 0.65], [0.8, 0.58, 0.45], [0.33, 0.22, 0.17]])
_HAIRS = np.array([
    [0.09, 0.08, 0.08], [0.13, 0.1, 0.09], [0.24, 0.17, 0.12], [0.38, 0.27, 0.17],
    [0.68, 0.56, 0.36], [0.62, 0.6, 0.58],
])  # fmt: skip
_PLAIN_CLOTHS = np.array([
    [0.1, 0.1, 0.12], [0.15, 0.15, 0.17], [0.13, 0.16, 0.27], [0.25, 0.33, 0.47],
    [0.42, 0.52, 0.65], [0.35, 0.35, 0.37], [0.6, 0.6, 0.62], [0.92, 0.92, 0.93],
    [0.62, 0.56, 0.43], [0.3, 0.33, 0.22],
])  # fmt: skip


def cloth_colour(rng: Generator, bright_share: float = 0.5) -> np.ndarray:
    """Things that are not people take their paint from here too, so that colour says nothing."""
    if rng.random() >= bright_share:
        return rng.choice(_PLAIN_CLOTHS) * rng.uniform(0.85, 1.1)
    hue = rng.choice([0, 0, 0.06, 0.14, 0.35, 0.52, 0.6, 0.6, 0.92]) + rng.normal(0, 0.02)
    return np.array(colorsys.hsv_to_rgb(hue % 1, rng.uniform(0.3, 0.88), rng.uniform(0.45, 0.95)))


def person(rng: Generator) -> Solid:
    name = rng.choice(list(POSTURES), p=_POSTURE_WEIGHTS / _POSTURE_WEIGHTS.sum())
    return _body(POSTURES[name], _Outfit.random(rng, bathing=rng.random() < 0.08), rng).grounded()


def swimmer(rng: Generator) -> Solid:
    """A person in water whose surface is at z = 0, and which ripples what is under it."""
    posture, head_m = _SWIMMING[rng.integers(len(_SWIMMING))]
    outfit = replace(_Outfit.random(rng, bathing=rng.random() < 0.55), pack=None)
    pitch = rng.uniform(*posture.pitch)
    water_m = _HEAD_OVER_HIPS_M * np.cos(np.radians(pitch)) - rng.uniform(*head_m)
    body = _body(replace(posture, lean=(0, 0), pitch=(pitch, pitch)), outfit, rng).moved(
        -Z * water_m
    )
    depth = np.maximum(-body.points[:, 2:], 0)
    ripples = np.sin(body.points[:, [1, 0, 2]] * rng.uniform(15, 30)) * (X + Y)
    refracted = body.points + ripples * np.minimum(depth, 0.2) * 0.12 + depth * Z * 0.3
    return replace(body, points=refracted)


@dataclass(frozen=True)
class _Outfit:
    skin: np.ndarray
    hair: np.ndarray
    top: np.ndarray
    bottom: np.ndarray
    shoes: np.ndarray
    hat: np.ndarray | None
    pack: np.ndarray | None
    long_sleeves: bool
    long_legs: bool
    girth: float

    @classmethod
    def random(cls, rng: Generator, *, bathing: bool) -> "_Outfit":
        tone = rng.beta(1.2, 1.8)
        skin = np.array([np.interp(tone, (0, 0.5, 1), channel) for channel in _SKINS.T])
        return cls(
            skin=skin,
            hair=rng.choice(_HAIRS),
            top=skin if bathing else cloth_colour(rng, 0.55),
            bottom=cloth_colour(rng, 0.5 if bathing else 0.1),
            shoes=skin if bathing else cloth_colour(rng, 0.1),
            hat=cloth_colour(rng) if rng.random() < 0.25 else None,
            pack=cloth_colour(rng) if not bathing and rng.random() < 0.22 else None,
            long_sleeves=rng.random() < 0.5,
            long_legs=not bathing and rng.random() < 0.7,
            girth=rng.uniform(0.88, 1.2),
        )


def _body(posture: Posture, outfit: _Outfit, rng: Generator) -> Solid:
    """The hips are at the origin."""
    lean, stride = rng.uniform(*posture.lean), rng.uniform(*posture.stride) * rng.choice([-1, 1])
    parts = [_trunk(outfit, rng).turned(Y, lean)]
    for side in (-1, 1):
        shoulder = rotation(Y, lean) @ (Z * 0.47 + Y * side * 0.175 * outfit.girth)
        parts += _arm(shoulder, side, -stride * side, posture, outfit, rng)
        parts += _leg(side, stride * side, posture, outfit, rng)
    body = joined(parts).roughened(rng.uniform(0.06, 0.14), rng.uniform(0.2, 0.55), 0.1, rng)
    return body.turned(Y, rng.uniform(*posture.pitch)).turned(X, rng.uniform(*posture.roll))


def _trunk(outfit: _Outfit, rng: Generator) -> Solid:
    radii = (0.105 * outfit.girth, 0.115 * outfit.girth)
    chest = capsule(Z * 0.03, Z * 0.44, radii, outfit.top, widening=1.55, roundness=0.8)
    _, across, up = chest.points.T
    if rng.random() < 0.3:  # a yoke, stripes or an open jacket
        patterns = (up > 0.38, np.sin(up * 55) > 0.2, (np.abs(across) < 0.05) & (up < 0.45))
        chest = chest.painted(patterns[rng.integers(len(patterns))], cloth_colour(rng))
    parts = [
        chest.painted(up < rng.uniform(0, 0.13), outfit.bottom),
        capsule(Z * 0.5, Z * 0.6, (0.05, 0.045), outfit.skin),
        _head(outfit, rng).moved(Z * _HEAD_OVER_HIPS_M + X * 0.025),
    ]
    if outfit.pack is not None:
        low, high = Z * rng.uniform(0.12, 0.28) - X * 0.18, Z * 0.42 - X * 0.17
        parts.append(capsule(low, high, (0.1, 0.09), outfit.pack, widening=1.45))
    return joined(parts)


def _head(outfit: _Outfit, rng: Generator) -> Solid:
    head = capsule(X * 0.012 - Z * 0.03, Z * 0.015, (0.08, 0.098), outfit.skin, widening=0.88)
    forward, _, up = head.points.T
    parts = [head.painted(up - 0.8 * forward > rng.uniform(-0.03, 0.01), outfit.hair)]
    if rng.random() < 0.3:
        ends = -X * 0.11 - Z * rng.uniform(0.1, 0.26)
        parts.append(capsule(-X * 0.04, ends, (0.075, 0.045), outfit.hair, widening=1.25))
    if outfit.hat is not None:
        forward_m, radius = (0.09, 0.08) if rng.random() < 0.65 else (0, rng.uniform(0.12, 0.17))
        parts.append(ball(Z * 0.05, 0.1, outfit.hat, 0.75))
        parts.append(ball(Z * 0.04 + X * forward_m, radius, outfit.hat, 0.1))
    return joined(parts).turned(Y, rng.uniform(-15, 25)).turned(Z, rng.normal(0, 25))


def _arm(
    shoulder: np.ndarray,
    side: int,
    swing: float,
    posture: Posture,
    outfit: _Outfit,
    rng: Generator,
) -> list[Solid]:
    pitch, spread = rng.uniform(*posture.arm) + swing, side * rng.uniform(*posture.arm_spread)
    elbow = shoulder + 0.29 * _direction(pitch, spread)
    forearm = _direction(pitch + rng.uniform(*posture.elbow), spread + rng.normal(0, 18))
    wrist, cuff = elbow + 0.25 * forearm, (shoulder + elbow) / 2
    sleeve, girth = (outfit.top, outfit.girth) if outfit.long_sleeves else (outfit.skin, 0.85)
    return [
        capsule(shoulder, cuff, (0.056 * outfit.girth, 0.052 * outfit.girth), outfit.top),
        capsule(cuff, elbow, (0.05 * girth, 0.046 * girth), sleeve),
        capsule(elbow, wrist, (0.045 * girth, 0.033 * girth), sleeve),
        capsule(wrist + 0.03 * forearm, wrist + 0.1 * forearm, (0.032, 0.028), outfit.skin),
    ]


def _leg(side: int, swing: float, posture: Posture, outfit: _Outfit, rng: Generator) -> list[Solid]:
    pitch, spread = rng.uniform(*posture.thigh) + swing, side * rng.uniform(*posture.leg_spread)
    shin_pitch = pitch - rng.uniform(*posture.knee)
    hip = Y * side * 0.085 * outfit.girth
    knee = hip + 0.43 * _direction(pitch, spread)
    ankle = knee + 0.42 * _direction(shin_pitch, spread * rng.uniform(0, 1))
    toe = ankle + 0.17 * _direction(shin_pitch + 70, spread)
    shin, girth = (outfit.bottom, outfit.girth) if outfit.long_legs else (outfit.skin, 0.88)
    hem = hip + (knee - hip) * 0.65
    return [
        capsule(hip, hem, (0.088 * outfit.girth, 0.075 * outfit.girth), outfit.bottom),
        capsule(hem, knee, (0.07 * girth, 0.062 * girth), shin),
        capsule(knee, ankle, (0.062 * girth, 0.044 * girth), shin),
        capsule(ankle, toe, (0.047, 0.04), outfit.shoes),
    ]


def _direction(pitch_deg: float, spread_deg: float) -> np.ndarray:
    pitch, spread = np.radians([pitch_deg, spread_deg])
    return np.sin(spread) * Y + np.cos(spread) * (np.sin(pitch) * X - np.cos(pitch) * Z)
