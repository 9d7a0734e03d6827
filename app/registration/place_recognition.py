"""Recognises ground that was seen before, by its look alone."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from app.registration.thumbnail import Thumbnail

MAX_PLACES = 3000
"""About 50 kB each. Beyond this the oldest are forgotten."""
_WORD_BITS, _WORDS_A_FEATURE = 20, 12
_CUTS = np.random.default_rng(0).normal(size=(128, _WORDS_A_FEATURE * _WORD_BITS))
_TRIED = 4
_LEAST_SHARED_WORDS = 6
_LEAST_AGREEMENT = 0.4


class _Page(NamedTuple):
    size: tuple[int, int]
    jpeg: bytes
    words: np.ndarray


class PlaceRecognizer:
    def __init__(self) -> None:
        self._pages: dict[int, _Page] = {}

    def add(self, place: int, size: tuple[int, int], jpeg: bytes) -> Thumbnail:
        """Returns the sketch as it is remembered, which a resumed run will also have."""
        sketch = Thumbnail.from_jpeg(jpeg, size)
        self._pages[place] = _Page(size, jpeg, _words(sketch))
        if len(self._pages) > MAX_PLACES:
            del self._pages[next(iter(self._pages))]
        return sketch

    def recognise(
        self, sketch: Thumbnail, leaving_out: Collection[int] = ()
    ) -> dict[int, np.ndarray]:
        """From the sketch's picture to each of a few places that it overlaps."""
        present = np.zeros(_WORDS_A_FEATURE << _WORD_BITS, bool)
        present[_words(sketch)] = True
        shared = {
            place: np.count_nonzero(present[page.words])
            for place, page in self._pages.items()
            if place not in leaving_out
        }
        links = {}
        for place in sorted(shared, key=lambda place: -shared[place])[:_TRIED]:
            if shared[place] >= _LEAST_SHARED_WORDS:
                page = self._pages[place]
                known = Thumbnail.from_jpeg(page.jpeg, page.size)
                if (pose := register(known, sketch)) is not None:
                    links[place] = pose
        return links


def register(known: Thumbnail, sketch: Thumbnail) -> np.ndarray | None:
    """From `sketch` to `known`, if they show the same ground. Road markings and parking bays
    repeat, so some matching features are not enough: most of the overlap must agree."""
    guess = known.search(sketch)
    aligned = None if guess is None else known.align(sketch, guess)
    return aligned[0] if aligned and aligned[1] >= _LEAST_AGREEMENT else None


def _words(sketch: Thumbnail) -> np.ndarray:
    """Hashes of each descriptor, such that two views of one feature often have one in common."""
    roots = np.sqrt(sketch.features[1], dtype=float)
    bits = (roots - roots.mean(axis=1, keepdims=True)) @ _CUTS > 0
    words = bits.reshape(-1, _WORDS_A_FEATURE, _WORD_BITS) @ (1 << np.arange(_WORD_BITS))
    return np.unique(words + (np.arange(_WORDS_A_FEATURE) << _WORD_BITS)).astype(np.int32)
