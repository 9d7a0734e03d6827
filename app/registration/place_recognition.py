"""Recognises ground that was seen before, by its look alone."""

import functools
import itertools
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from app.registration.thumbnail import Thumbnail
from app.system.spill_file import Kept, SpillFile

MAX_KEYFRAMES = 3000
"""Each takes about 50 kB of a temporary file. Beyond this number the oldest are forgotten."""
_WORD_BITS, _WORDS_A_FEATURE = 20, 12
_HYPERPLANES = np.random.default_rng(0).normal(size=(128, _WORDS_A_FEATURE * _WORD_BITS))
_BLOCK = 128  # keyframes; a word and a keyframe's slot in its block then fit in an int32
_CANDIDATES = 4
_LEAST_SHARED_WORDS = 6
_THUMBNAILS_KEPT = 32  # decoded, with their features, at about 400 kB each
LEAST_AGREEMENT = 0.4


class _Entry(NamedTuple):
    size: tuple[int, int]
    jpeg: Kept


class PlaceRecognizer:
    def __init__(self) -> None:
        self._entries: dict[int, _Entry] = {}
        # An inverted index for each block of keyframes: `word * _BLOCK + slot`, in sorted order.
        self._indexes: dict[int, Kept] = {}
        self._spill = SpillFile()
        self._decoded = functools.lru_cache(_THUMBNAILS_KEPT)(self._decode)

    def add(self, keyframe: int, size: tuple[int, int], jpeg: bytes) -> Thumbnail:
        """Remembers a keyframe, and returns its thumbnail as decoded, as a resumed run will."""
        self._entries[keyframe] = _Entry(size, self._spill.keep(np.frombuffer(jpeg, np.uint8)))
        thumbnail = self._decoded(keyframe)
        block, slot = divmod(keyframe, _BLOCK)
        keys = _visual_words(thumbnail) * _BLOCK + slot
        earlier = self._indexes[block]() if block in self._indexes else keys[:0]
        index = np.insert(earlier, np.searchsorted(earlier, keys), keys)
        self._indexes[block] = self._spill.keep(index) if slot == _BLOCK - 1 else lambda: index
        if len(self._entries) > MAX_KEYFRAMES:
            oldest = next(iter(self._entries))
            del self._entries[oldest]
            self._indexes.pop(oldest // _BLOCK - 1, None)
        return thumbnail

    def recognise(
        self, thumbnail: Thumbnail, leaving_out: Collection[int] = ()
    ) -> dict[int, np.ndarray]:
        """Returns the homographies from this picture to a few keyframes that it overlaps, by id."""
        poses = {
            keyframe: register(known, thumbnail)
            for keyframe, known in self.thumbnails(self.likely(thumbnail, leaving_out)).items()
        }
        return {keyframe: pose for keyframe, pose in poses.items() if pose is not None}

    def thumbnails(self, keyframes: Iterable[int]) -> dict[int, Thumbnail]:
        """Returns the thumbnails of those of these keyframes that are still remembered."""
        return {each: self._decoded(each) for each in keyframes if each in self._entries}

    def likely(
        self, thumbnail: Thumbnail, leaving_out: Collection[int] = (), since: int = 0
    ) -> list[int]:
        """Returns the few keyframes that share the most visual words with this picture. Those long
        before the keyframe `since` are not searched."""
        words = _visual_words(thumbnail)
        shared = np.zeros((max(self._indexes, default=0) + 1, _BLOCK), int)
        for block, index in self._indexes.items():
            if block >= since // _BLOCK:
                shared[block] = _shared_words(index(), words)
        counts = shared.ravel()  # by keyframe id
        likely = np.flatnonzero(counts >= _LEAST_SHARED_WORDS)
        ranked = likely[np.argsort(-counts[likely], kind="stable")].tolist()
        allowed = (each for each in ranked if each in self._entries and each not in leaving_out)
        return list(itertools.islice(allowed, _CANDIDATES))

    def _decode(self, keyframe: int) -> Thumbnail:
        size, jpeg = self._entries[keyframe]
        return Thumbnail.from_jpeg(jpeg().tobytes(), size)


def register(known: Thumbnail, thumbnail: Thumbnail) -> np.ndarray | None:
    """Returns the homography to `known`, if both show the same ground. Road markings and parking
    bays repeat, so some matching features are not enough: much of the overlap must agree."""
    guess = known.search(thumbnail)
    aligned = None if guess is None else known.align(thumbnail, guess)
    return aligned[0] if aligned and aligned[1] >= LEAST_AGREEMENT else None


def _shared_words(index: np.ndarray, words: np.ndarray) -> np.ndarray:
    """Returns how many of the words each keyframe of one block's index has."""
    starts, ends = (np.searchsorted(index, each * _BLOCK) for each in (words, words + 1))
    lengths = ends - starts
    rows = np.repeat(ends - np.cumsum(lengths), lengths) + np.arange(lengths.sum())
    return np.bincount(index[rows] % _BLOCK, minlength=_BLOCK)


def _visual_words(thumbnail: Thumbnail) -> np.ndarray:
    """Returns locality-sensitive hashes of the descriptors: views of one feature share some."""
    roots = np.sqrt(thumbnail.features[1], dtype=float)
    bits = (roots - roots.mean(axis=1, keepdims=True)) @ _HYPERPLANES > 0
    words = bits.reshape(-1, _WORDS_A_FEATURE, _WORD_BITS) @ (1 << np.arange(_WORD_BITS))
    return np.unique(words + (np.arange(_WORDS_A_FEATURE) << _WORD_BITS)).astype(np.int32)
