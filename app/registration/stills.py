"""Registers stills, which are taken too far apart for one homography to fit all of two of them.

Each still becomes a keyframe, with rough links to those that it overlaps. A rough link can be
metres out beside trees and houses, so `Thumbnail.find_patch` corrects it where it is needed.
"""

import numpy as np

from app.registration.keyframe_graph import Keyframe
from app.registration.place_recognition import LEAST_AGREEMENT, PlaceRecognizer
from app.registration.thumbnail import Thumbnail

_NEWEST_LINKS = 3


def links_of_still(
    thumbnail: Thumbnail, last: Keyframe, recognizer: PlaceRecognizer
) -> dict[int, np.ndarray]:
    """Returns the homography from a still to each earlier keyframe that it is found to overlap.

    The last keyframe's oldest link is tried too. In a survey that is in the strip before, and in a
    hover it ties every still to the first, so that nothing drifts.
    """
    linked = sorted(last.links)
    nearby = [last.id, *linked[:1], *linked[-_NEWEST_LINKS:]]
    candidates = [*nearby, *recognizer.likely(thumbnail, leaving_out=nearby)]
    links = {}
    for keyframe_id, known in recognizer.thumbnails(candidates).items():
        if (rough := known.search_over_relief(thumbnail)) is not None:
            aligned = known.align(thumbnail, rough)
            links[keyframe_id] = aligned[0] if aligned and aligned[1] >= LEAST_AGREEMENT else rough
    return links
