"""Holds a survey's stills and boxes, and finds where a box of one still lies in the others."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from app.registration.homography import centres, move_boxes, project, sides, within
from app.registration.keyframe_graph import UNREGISTERED, KeyframeGraph
from app.registration.thumbnail import Thumbnail

VIEW = np.dtype(
    [
        ("still", "i8"),
        ("xyxy", "f4", 4),
        ("cut", "?"),  # by the picture's edge
        ("colour", "u1", 3),
        ("class_id", "i8"),
        ("probability", "f8"),  # that it is real, going by this still alone
        ("embedding", "i8"),  # its row among the survey's, or -1
    ]
)
"""One box in one still."""
_THUMBNAILS_KEPT = 64
_ROUGH_REACH = 0.04  # of the picture's longer side
_CORRELATIONS = 0.2, 0.45  # that other ground reaches by chance, and that the same ground does
_RECOGNISED = 0.5


class Still(NamedTuple):
    time_s: float
    size: tuple[int, int]
    keyframe_id: int


class Place(NamedTuple):
    """Where the ground under a view lies in another still."""

    view: int
    still: int
    homography: np.ndarray
    """From the view's still to that one. It is right only near the view."""
    xyxy: np.ndarray
    """The view's box, moved there."""
    certainty: float
    """From 0 where the ground was not recognised, as under a tree, to 1 where it clearly was."""

    @property
    def is_recognised(self) -> bool:
        return self.certainty >= _RECOGNISED


@dataclass
class Survey:
    stills: Sequence[Still]
    views: np.ndarray
    embeddings: Sequence[np.ndarray]
    """The verifier's, for some of the views."""
    families: np.ndarray
    """The name of each class's family, whose members are easily confused."""
    graph: KeyframeGraph
    thumbnail_jpeg: Callable[[int], bytes]

    def __post_init__(self) -> None:
        self._still_of = {each.keyframe_id: index for index, each in enumerate(self.stills)}
        self._thumbnail = lru_cache(_THUMBNAILS_KEPT)(self._decode_thumbnail)
        self.rows_in: list[list[int]] = [[] for _ in self.stills]
        """The rows of each still's views."""
        for row, still in enumerate(self.views["still"].tolist()):
            self.rows_in[still].append(row)

    def add(self, views: np.ndarray) -> range:
        """Adds views, and returns their rows."""
        rows = range(len(self.views), len(self.views) + len(views))
        self.views = np.concatenate([self.views, views])
        for row, still in zip(rows, views["still"].tolist(), strict=True):
            self.rows_in[still].append(row)
        return rows

    def family_of(self, views: np.ndarray) -> np.ndarray:
        return self.families[views["class_id"]]

    def embedding_distances(self, view: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Returns the cosine distance from a view to each other, or NaN without embeddings."""
        distances, known = np.full(len(others), np.nan), others["embedding"] >= 0
        if view["embedding"] >= 0 and known.any():
            theirs = [self.embeddings[row] for row in others["embedding"][known].tolist()]
            distances[known] = cdist([self.embeddings[int(view["embedding"])]], theirs, "cosine")[0]
        return distances

    def overlaps(self, still: int) -> Mapping[int, np.ndarray]:
        """Returns the rough homography from a still to each that shares ground with it."""
        if (keyframe_id := self.stills[still].keyframe_id) == UNREGISTERED:
            return {}
        return {
            self._still_of[other]: np.linalg.inv(homography)
            for other, homography in self.graph.overlapping(keyframe_id).items()
            if other in self._still_of
        }

    def places(self, rows: np.ndarray, other: int, rough: np.ndarray) -> Iterator[Place]:
        """Yields a place for each of these views of one still that the other still covers."""
        xyxy, size = self.views["xyxy"][rows], self.stills[other].size
        margins_px = sides(xyxy).max(axis=1, keepdims=True) / 2
        is_near = within(
            project(rough, centres(xyxy)), size, -margins_px - _ROUGH_REACH * max(size)
        )
        for row, box in zip(rows[is_near].tolist(), xyxy[is_near], strict=True):
            own, theirs = self._thumbnail(int(self.views["still"][row])), self._thumbnail(other)
            homography, correlation = own.find_patch(centres(box), theirs, rough)
            certainty = float(np.interp(correlation, _CORRELATIONS, (0, 1)))
            # Plain ground cannot be recognised, but neither can it hide anything.
            if certainty < _RECOGNISED and theirs.is_plain_at(project(rough, centres(box))):
                homography, certainty = rough, _RECOGNISED
            moved = move_boxes(homography, box)
            if within(centres(moved), size, -sides(moved) / 2):
                yield Place(row, other, homography, moved, certainty)

    def rows_near(self, place: Place) -> np.ndarray:
        """Returns the rows of the views that are near enough to a place to be worth comparing."""
        rows = np.array(self.rows_in[place.still], int)
        reach_px = sides(place.xyxy).max() + _ROUGH_REACH * max(self.stills[place.still].size)
        offsets_px = centres(self.views["xyxy"][rows]) - centres(place.xyxy)
        return rows[np.abs(offsets_px).max(axis=1) < reach_px]

    def _decode_thumbnail(self, still: int) -> Thumbnail:
        _, size, keyframe_id = self.stills[still]
        return Thumbnail.from_jpeg(self.thumbnail_jpeg(keyframe_id), size)
