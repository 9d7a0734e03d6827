"""Joins the pictures' footprints into the outline of all the ground that they cover."""

import numpy as np
import shapely

_TOLERANCE_M = 0.25


def outlines_m(footprints_m: np.ndarray) -> list[np.ndarray]:
    """Returns the rings that bound the union of the footprints, including those of its holes. Each
    footprint is a row of corners in complex metres, of which those that are NaN are left out."""
    footprints_m = footprints_m[np.isfinite(footprints_m).sum(axis=1) > 2]
    if not len(footprints_m):
        return []
    known = np.isfinite(footprints_m)
    corners = np.column_stack([footprints_m[known].real, footprints_m[known].imag])
    polygons = shapely.polygons(shapely.linearrings(corners, indices=np.nonzero(known)[0]))
    # A footprint on hills can cross itself.
    polygons = shapely.make_valid(polygons, method="structure", keep_collapsed=False)
    union = shapely.union_all(shapely.simplify(polygons, _TOLERANCE_M, preserve_topology=False))
    rings = shapely.get_rings(shapely.get_parts(union.simplify(_TOLERANCE_M)))
    return [shapely.get_coordinates(ring)[:-1] @ (1, 1j) for ring in rings]
