"""Leaves one box for each object, within a tile and across the seams between tiles."""

import itertools
from collections.abc import Sequence

import cv2
import numpy as np

from detector.boxes import (
    Detections,
    Ints,
    Mask,
    areas,
    clipped,
    intersections,
    ious,
    points_inside,
)
from detector.inference.tiling import Tile

SAME_CLASS_IOU = 0.5
ANY_CLASS_IOU = 0.7  # one van seen as car and truck; a rider and their bike overlap less
VOTING_IOU = 0.6
VOTING_SCORE = 0.2  # fixed, so that a box does not move with the threshold
_SEAM_MARGIN_PX = 4
_CONTAINED_SHARE = 0.7
_BOXES_A_ROUND = 512  # of non-maximum suppression


def suppress_duplicates(found: Detections) -> Detections:
    """Applies non-maximum suppression within and then across classes. The best box comes first."""
    found = found[np.argsort(-found.scores, kind="stable")]
    xyxy = found.xyxy.astype(float)
    # Moving each class sideways, clear of the others, lets one pass treat them all separately.
    spacing_px = np.ptp(xyxy) + 1 if len(xyxy) else 0
    apart = xyxy + np.outer(found.class_ids, (1, 0, 1, 0)) * spacing_px
    kept = _non_max_suppression(apart, SAME_CLASS_IOU)
    return found[kept[_non_max_suppression(xyxy[kept], ANY_CLASS_IOU)]]


def merge_duplicates(proposals: Detections) -> Detections:
    """Removes duplicates, and moves each box to the weighted mean of those like it (box voting)."""
    kept, voters = suppress_duplicates(proposals), proposals[proposals.scores >= VOTING_SCORE]
    owners, rows = _overlapping_pairs(
        kept.xyxy[kept.scores >= VOTING_SCORE], voters.xyxy, VOTING_IOU
    )
    weights = voters.scores[rows] ** 2 * (kept.class_ids[owners] == voters.class_ids[rows])
    sums = np.zeros((len(kept), 5))
    np.add.at(sums, owners, weights[:, None] * np.c_[voters.xyxy[rows], np.ones(len(rows))])
    means = np.divide(sums[:, :4], sums[:, 4:], out=kept.xyxy.copy(), where=sums[:, 4:] > 0)
    return Detections(means, kept.class_ids, kept.scores)


def _non_max_suppression(xyxy: np.ndarray, most_iou: float) -> Ints:
    """Returns the indices that greedy non-maximum suppression keeps, of boxes given best first.

    Comparing all with all takes seconds for a frame's low-scoring boxes, so each round takes the
    best few and uses them to thin out the rest.
    """
    kept, waiting = [np.zeros(0, np.int64)], np.arange(len(xyxy))
    while len(waiting):
        best, waiting = waiting[:_BOXES_A_ROUND], waiting[_BOXES_A_ROUND:]
        xywh = np.hstack([xyxy[best, :2], xyxy[best, 2:] - xyxy[best, :2]])
        ranks = list(range(len(best), 0, -1))
        kept.append(best[np.array(cv2.dnn.NMSBoxes(xywh.tolist(), ranks, 0, most_iou), int)])
        waiting = np.delete(waiting, _overlapping_pairs(xyxy[kept[-1]], xyxy[waiting], most_iou)[1])
    return np.concatenate(kept)


def _overlapping_pairs(few: np.ndarray, many: np.ndarray, above_iou: float) -> tuple[Ints, Ints]:
    """Returns the indices in `few` and in `many` of the pairs whose IoU is above `above_iou`.

    Above an IoU of a half, each of two boxes holds the other's centre, so only such pairs are
    compared.
    """
    owners, rows = points_inside(few, (many[:, :2] + many[:, 2:]) / 2)
    a, b = many[rows], few[owners]
    shared = areas(np.hstack([np.maximum(a, b)[:, :2], np.minimum(a, b)[:, 2:]]))
    alike = shared > above_iou * (areas(a) + areas(b) - shared)
    return owners[alike], rows[alike]


def merge_tiles(parts: Sequence[Detections], tiles: Sequence[Tile]) -> Detections:
    """Joins each tile's boxes, given in the picture's pixels.

    A box that touches a seam may be a piece of an object. It yields to a whole box that the
    neighbouring tile found around it. If the object is too long for either tile to hold,
    its pieces are joined.
    """
    if len(tiles) == 1:
        return parts[0]
    cuts = [_touches_seam(part, tile, tiles) for part, tile in zip(parts, tiles, strict=True)]
    wholes = Detections.join([part[~cut] for part, cut in zip(parts, cuts, strict=True)])
    owners = np.repeat(np.arange(len(tiles)), [np.count_nonzero(~cut) for cut in cuts])
    scores, pieces = wholes.scores.copy(), []
    for index, (part, cut) in enumerate(zip(parts, cuts, strict=True)):
        belongs = _part_of(part[cut], wholes, tiles[index]) & (owners != index)
        for piece in np.flatnonzero(belongs.any(axis=1)):
            # The whole takes over the piece's score, or a threshold could hide both.
            whole = (belongs[piece] * wholes.scores).argmax()
            scores[whole] = max(scores[whole], part[cut].scores[piece])
        pieces.append(part[cut][~belongs.any(axis=1)])
    wholes = Detections(wholes.xyxy, wholes.class_ids, scores)
    return suppress_duplicates(Detections.join([wholes, _rejoin(pieces, tiles)]))


def _touches_seam(found: Detections, tile: Tile, tiles: Sequence[Tile]) -> Mask:
    is_seam = np.array(tile) != (0, 0, tiles[-1].right, tiles[-1].bottom)
    return np.any((np.abs(found.xyxy - tile) < _SEAM_MARGIN_PX) & is_seam, axis=1)


def _part_of(pieces: Detections, wholes: Detections, tile: Tile) -> Mask:
    """Returns a matrix that says for each cut box whether it is a part of each whole box."""
    shared = intersections(pieces.xyxy, wholes.xyxy)
    inside = shared > _CONTAINED_SHARE * areas(pieces.xyxy)[:, None]
    # Half a bus can look like a car, so a piece of the right shape needs no class in common.
    same_shape = ious(pieces.xyxy, clipped(wholes.xyxy, tile)) > SAME_CLASS_IOU
    alike = same_shape | (pieces.class_ids[:, None] == wholes.class_ids)
    return inside & alike & (wholes.scores > pieces.scores[:, None] / 2)


def _rejoin(pieces: Sequence[Detections], tiles: Sequence[Tile]) -> Detections:
    """Joins the cut boxes of neighbouring tiles that coincide in the strip that the tiles share."""
    starts = np.cumsum([0, *map(len, pieces)])
    groups = np.arange(starts[-1])
    for a, b in itertools.combinations(range(len(tiles)), 2):
        strip = clipped(np.array(tiles[a], np.float32), tiles[b]).tolist()
        agreement = ious(clipped(pieces[a].xyxy, strip), clipped(pieces[b].xyxy, strip))
        for i, j in np.argwhere(agreement > SAME_CLASS_IOU):
            groups[groups == groups[starts[b] + j]] = groups[starts[a] + i]
    everything = Detections.join(pieces)
    objects = [Detections.empty()]
    for group in np.unique(groups):
        members = everything[groups == group]
        hull = np.hstack([members.xyxy[:, :2].min(axis=0), members.xyxy[:, 2:].max(axis=0)])
        best = [members.scores.argmax()]
        objects.append(Detections(hull[None], members.class_ids[best], members.scores[best]))
    return Detections.join(objects)
