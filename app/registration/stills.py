"""Registers stills, which are taken too far apart for one homography to fit all of two of them.

Each still becomes a keyframe, with rough links to those that it overlaps. A rough link can be
metres out beside trees and houses, so `Thumbnail.find_patch` corrects it where it is needed.
"""

import numpy as np

from app.registration.keyframe_graph import Keyframe
from app.registration.place_recognition import LEAST_AGREEMENT, PlaceRecognizer
from app.registration.thumbnail import Thumbnail

_NEWEST_LINKS = 3
_RECENT_STILLS, _WIDE_SEARCH_EVERY = 256, 8  # the next stills follow a link to older ground
_LEAST_AGREEING_SHARE = 0.35  # of the matches; where things repeat, the rest match other twins


def links_of_still(
    thumbnail: Thumbnail, last: Keyframe, recognizer: PlaceRecognizer
) -> dict[int, np.ndarray]:
    """Returns the homography from a still to each earlier keyframe that it is found to overlap.

    The last keyframe's oldest link is tried too. In a survey that is in the strip before, and in a
    hover it ties every still to the first, so that nothing drifts.
    """
    linked = sorted(last.links)
    nearby = [last.id, *linked[:1], *linked[-_NEWEST_LINKS:]]
    since = last.id - _RECENT_STILLS if last.id % _WIDE_SEARCH_EVERY else 0
    candidates = [*nearby, *recognizer.likely(thumbnail, nearby, since)]
    links = {}
    for keyframe_id, known in recognizer.thumbnails(candidates).items():
        if found := known.search_over_relief(thumbnail):
            rough, agreeing_share = found
            aligned = known.align(thumbnail, rough)
            if aligned and aligned[1] >= LEAST_AGREEMENT:
                links[keyframe_id] = aligned[0]
            elif agreeing_share >= _LEAST_AGREEING_SHARE:
                links[keyframe_id] = rough
    return links
