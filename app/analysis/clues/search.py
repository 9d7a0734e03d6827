"""Runs the finders that the operator asked for over a flight's pictures."""

import math
from collections.abc import Iterator

import numpy as np

from app.analysis.clues.changes import ChangeSearch
from app.analysis.clues.clue import Clue, ClueRequest
from app.analysis.clues.colour_blobs import ColourSearch
from app.analysis.clues.hot_spots import find_hot_spots
from app.analysis.clues.ranking import (
    RankedSpot,
    clues_of,
    moving_strengths,
    standing_strengths,
    uniqueness,
)
from app.analysis.clues.samples import STEP_S, Sample
from app.analysis.clues.spots import Cropper, Spots
from app.analysis.clues.terrain_colours import TerrainColours
from app.registration.homography import holds_centre
from app.registration.keyframe_graph import KeyframeGraph

RARE_COLOUR, HOT_SPOT, MOVING = "rare colour", "hot spot", "moving"
_STANDING_STEP_S = 1.5 * STEP_S  # what stands still is looked for in every other sampled frame
_LEAST_STRENGTH = 0.3
_MOST_BLOBS = 30  # of each finder in one picture
_ON_VEHICLE = 0.4  # the share of its strength that a blob keeps there
_LEAST_KEPT, _MOST_KEPT = 50, 1000  # clues of each finder
_KEPT_A_STILL, _KEPT_A_MINUTE = 10, 30


class ClueSearch:
    """Takes each still, and a frame of video every STEP_S, in order of time."""

    def __init__(self, request: ClueRequest, graph: KeyframeGraph, crop: Cropper) -> None:
        self._request, self._graph, self._crop = request, graph, crop
        self._terrain, self._changes = TerrainColours(), ChangeSearch(graph)
        self._spots: dict[str, Spots] = {}
        self._searched_s = -math.inf
        self._stills = self._frames = 0

    def add(self, sample: Sample) -> None:
        self._stills += sample.is_still
        self._frames += not sample.is_still
        if sample.is_still or sample.time_s - self._searched_s > _STANDING_STEP_S:
            self._searched_s = sample.time_s
            for kind, blobs in self._standing_blobs(sample):
                self._link(kind, sample, blobs)
        if self._request.movers and not sample.is_still and (found := self._changes.add(sample)):
            self._link(MOVING, *found)

    def clues(self) -> list[tuple[Clue, bytes]]:
        """Returns each clue with its crop, the best first. A longer flight may have more."""
        most = _KEPT_A_STILL * self._stills + _KEPT_A_MINUTE * self._frames * STEP_S / 60
        most = int(np.clip(most, _LEAST_KEPT, _MOST_KEPT))
        ranked = []
        for kind, linked in self._spots.items():
            if not (spots := linked.all()):
                continue
            if kind == MOVING:
                strengths = moving_strengths(spots)
            else:
                strengths = standing_strengths(spots, stills=self._stills > self._frames)
            is_strong = strengths >= _LEAST_STRENGTH
            if kind == RARE_COLOUR:
                strengths *= uniqueness(spots)
            best = [row for row in np.argsort(-strengths, kind="stable") if is_strong[row]]
            ranked += [RankedSpot(kind, float(strengths[row]), spots[row]) for row in best[:most]]
        return clues_of(ranked)

    def _standing_blobs(self, sample: Sample) -> Iterator[tuple[str, np.ndarray]]:
        request, pixels, scale_at = self._request, sample.pixels, sample.scale_at
        if request.rare_colours or request.colours:
            search = ColourSearch(pixels, scale_at, self._terrain)
            yield from ((colour, search.like(colour)) for colour in request.colours)
            if request.rare_colours:
                yield RARE_COLOUR, search.rare()
        if request.hot_spots:
            yield HOT_SPOT, find_hot_spots(pixels, scale_at, black_hot=request.black_hot)

    def _link(self, kind: str, sample: Sample, blobs: np.ndarray) -> None:
        blobs = blobs[blobs["strength"] >= _LEAST_STRENGTH]
        is_explained = holds_centre(sample.vehicles[:, None], blobs["xyxy"]).any(axis=0)
        blobs["strength"][is_explained] *= _ON_VEHICLE
        if kind not in self._spots:
            self._spots[kind] = Spots(self._graph, self._crop, moving=kind == MOVING)
        strongest = np.argsort(-blobs["strength"], kind="stable")[:_MOST_BLOBS]
        self._spots[kind].add(sample, blobs[strongest])
