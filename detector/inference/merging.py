"""Leaves one box for each object, within a tile and across the seams between tiles."""

from collections.abc import Sequence

import numpy as np
import torch
from torchvision.ops import batched_nms, nms

from detector.boxes import Detections, Mask, areas, clipped, intersections, ious
from detector.inference.tiling import Tile

_SAME_CLASS_IOU = 0.5
_ANY_CLASS_IOU = 0.7  # one van seen as car and truck; a rider and their bike overlap less
_SEAM_MARGIN_PX = 4
_CONTAINED_SHARE = 0.7


def suppress_duplicates(found: Detections) -> Detections:
    """Keeps the best of each pile of boxes, in falling order of score, however many there are."""
    xyxy, scores = torch.from_numpy(found.xyxy), torch.from_numpy(found.scores)
    kept = batched_nms(xyxy, scores, torch.from_numpy(found.class_ids), _SAME_CLASS_IOU)
    return found[kept[nms(xyxy[kept], scores[kept], _ANY_CLASS_IOU)].numpy()]


def merge_tiles(parts: Sequence[Detections], tiles: Sequence[Tile]) -> Detections:
    """Joins each tile's boxes, given in the picture's pixels.

    A box that touches a seam may be a piece of an object. It yields to a whole box that the
    neighbouring tile found around it. If the object is too long for either tile to hold,
    its pieces are joined.
    """
    if len(tiles) == 1:
        return parts[0]
    cuts = [_touches_seam(part, tile, tiles) for part, tile in zip(parts, tiles, strict=True)]
    wholes = [part[~cut] for part, cut in zip(parts, cuts, strict=True)]
    joined: list[tuple[Detections, Tile]] = []
    for index, tile in enumerate(tiles):
        pieces = parts[index][cuts[index]]
        elsewhere = Detections.join([*wholes[:index], *wholes[index + 1 :]])
        pieces = pieces[~_part_of(pieces, elsewhere)]
        for earlier, earlier_tile in joined:
            pieces = _absorb(earlier, earlier_tile, pieces, tile)
        joined.append((pieces, tile))
    return suppress_duplicates(Detections.join([*wholes, *(pieces for pieces, _ in joined)]))


def _touches_seam(found: Detections, tile: Tile, tiles: Sequence[Tile]) -> Mask:
    is_seam = np.array(tile) != (0, 0, tiles[-1].right, tiles[-1].bottom)
    return np.any((np.abs(found.xyxy - tile) < _SEAM_MARGIN_PX) & is_seam, axis=1)


def _part_of(pieces: Detections, wholes: Detections) -> Mask:
    shared = intersections(pieces.xyxy, wholes.xyxy)
    inside = shared > _CONTAINED_SHARE * areas(pieces.xyxy)[:, None]
    # Half a bus can look like a car, and a faint whole must not cost a confident piece.
    credible = wholes.scores > pieces.scores[:, None] / 2
    return np.any(inside & credible, axis=1)


def _absorb(earlier: Detections, earlier_tile: Tile, pieces: Detections, tile: Tile) -> Detections:
    """Grows `earlier` in place by the pieces that continue it, and returns the others."""
    strip = (*np.maximum(tile[:2], earlier_tile[:2]), *np.minimum(tile[2:], earlier_tile[2:]))
    if not len(earlier) or strip[0] >= strip[2] or strip[1] >= strip[3]:
        return pieces
    agreement = ious(clipped(pieces.xyxy, strip), clipped(earlier.xyxy, strip))
    continues = agreement.max(axis=1) > _SAME_CLASS_IOU
    for piece in np.flatnonzero(continues):
        match = agreement[piece].argmax()
        both = np.stack([earlier.xyxy[match], pieces.xyxy[piece]])
        earlier.xyxy[match] = (*both[:, :2].min(axis=0), *both[:, 2:].max(axis=0))
        if pieces.scores[piece] > earlier.scores[match]:
            earlier.scores[match] = pieces.scores[piece]
            earlier.class_ids[match] = pieces.class_ids[piece]
    return pieces[~continues]
