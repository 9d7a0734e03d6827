"""Makes pictures that the telemetry laid on the map agree with each other where they overlap.

Each picture's own position and heading are a little wrong, so a parked car would jump from one to
the next. Each gets an affine correction, by least squares: the links between the pictures hold them
together, and their told places hold all of them, more weakly, where they were.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import spsolve

from app.geo.views import mesh_px
from app.registration.homography import project, within
from app.registration.keyframe_graph import Keyframe

_MESH = 5
_TOLD_WEIGHT = 0.1
_ERROR_RADII = 2.0  # a link that contradicts the telemetry by more has matched the wrong row


def adjusted_to_links(
    keyframes: Sequence[Keyframe], to_map: np.ndarray, errors_m: np.ndarray
) -> np.ndarray:
    """Takes each keyframe's homography to metres, or NaN, and the radius of its error. Returns the
    corrected homographies."""
    sizes = np.array([keyframe.size for keyframe in keyframes])
    pixels = mesh_px(sizes, _MESH, _MESH).reshape(len(sizes), -1, 2)
    middles_m = np.nan_to_num(project(to_map, sizes / 2))

    def terms(ids: np.ndarray, points_m: np.ndarray) -> csr_array:
        """Returns the matrix that gives those points' shifts from all keyframes' corrections."""
        values = np.column_stack([points_m - middles_m[ids], np.ones(len(ids))]).ravel()
        places = np.arange(len(ids)).repeat(3), (3 * ids[:, None] + np.arange(3)).ravel()
        return csr_array((values, places), shape=(len(ids), 3 * len(sizes)))

    ends = np.array([(e.id, other) for e in keyframes for other in e.links], int).reshape(-1, 2)
    links = np.array([link for e in keyframes for link in e.links.values()]).reshape(-1, 1, 3, 3)
    first, second = ends.T
    there = project(links, pixels[first])
    first_m, second_m = (
        project(to_map[first, None], pixels[first]),
        project(to_map[second, None], there),
    )
    reaches_m = _ERROR_RADII * np.hypot(errors_m[first], errors_m[second])
    is_shared = within(there, sizes[second, None])
    is_shared &= np.linalg.norm(first_m - second_m, axis=-1) < reaches_m[:, None]
    rows, first_m, second_m = np.nonzero(is_shared)[0], first_m[is_shared], second_m[is_shared]
    joining = terms(first[rows], first_m) - terms(second[rows], second_m)

    # A keyframe with no place still gets terms, so that the equations have one solution.
    told_m = project(to_map[:, None], pixels)
    told_m = np.where(np.isfinite(told_m), told_m, middles_m[:, None] + pixels / sizes[:, None])
    holding = _TOLD_WEIGHT * terms(np.arange(len(sizes)).repeat(_MESH**2), told_m.reshape(-1, 2))

    normal = (joining.T @ joining + holding.T @ holding).tocsc()
    solution = spsolve(normal, joining.T @ (second_m - first_m)).reshape(-1, 3, 2).swapaxes(1, 2)
    corrections = np.tile(np.eye(3), (len(sizes), 1, 1))
    corrections[:, :2] += solution
    corrections[:, :2, 2] -= (solution[..., :2] @ middles_m[..., None])[..., 0]
    return corrections @ to_map
