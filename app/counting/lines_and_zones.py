"""The shapes of counting lines and zones, in the pixels of the frame that they were drawn on."""

import msgspec
import numpy as np
import shapely
from msgspec.structs import replace

from app.counting.pins import Pin
from app.registration.homography import project, within
from app.registration.keyframe_graph import FramePose, KeyframeGraph

Point = tuple[float, float]
PRESENT, ENTERED, LEFT = "present", "entered", "left"


class LineOrZone(msgspec.Struct, frozen=True, tag="marker"):
    """A counting line if it has two points, or else a zone. It was drawn on the frame at
    `time_s`."""

    name: str
    time_s: float
    points: tuple[Point, ...]
    directions: tuple[str, str] | None = None
    """The names of a line's forward and backward directions. Without them, they are named as they
    look in the frame."""
    approach: bool | None = None
    """Whether a line lies across an arm of a junction. If None, the lines' layout decides."""
    side: str = ""
    """The side of the junction on which the operator says that arm lies, such as "N" or "SW"."""
    pins: tuple[Pin, ...] = ()
    """With these it may reach beyond its frame, and is not carried from that frame alone."""
    by_gps: bool = False
    """Whether it came from another flight by GPS alone, and so may be metres out."""

    @property
    def is_line(self) -> bool:
        return len(self.points) == 2

    @property
    def has_named_directions(self) -> bool:
        """Whether the operator named them, rather than their being called as they once looked."""
        return not set(self.directions or ()) <= {"rightward", "leftward", "downward", "upward"}

    @property
    def geometry(self) -> "LineOrZone":
        """A copy that has only its place, and none of its names."""
        return replace(self, name="", directions=None, approach=None, side="")

    def carried(
        self, graph: KeyframeGraph, drawn_on: FramePose, frame: FramePose, time_s: float
    ) -> "LineOrZone | None":
        """Returns it in another frame's pixels, or None if that frame does not show it."""
        # In this direction the graph is searched only once, from the frame that it was drawn on.
        back = graph.between(frame, drawn_on)
        return None if back is None else self.moved(np.linalg.inv(back), time_s)

    def depth(self, points: np.ndarray) -> np.ndarray:
        """Returns the points' distances from the edge, which are positive inside a zone or on a
        line's forward side."""
        corners = np.array(self.points)
        if self.is_line:
            return (points - corners[0]) @ self._forward
        # This runs on every box of a flight, and shapely.distance takes four times as long.
        nearest = np.full(len(points), np.inf)
        for start, end in zip(corners, np.roll(corners, -1, axis=0), strict=True):
            edge, offsets = end - start, points - start
            along = (offsets @ edge / max(edge @ edge, 1e-9)).clip(0, 1)
            across = offsets - along[:, None] * edge
            nearest = np.minimum(nearest, np.einsum("ij,ij->i", across, across))
        return np.where(self.contains(points), 1, -1) * np.sqrt(nearest)

    def contains(self, points: np.ndarray) -> np.ndarray:
        """Returns which of the points are inside this zone."""
        return shapely.contains_xy(shapely.Polygon(self.points), points)

    def along(self, points: np.ndarray) -> np.ndarray:
        """Returns how far along the line each point is, from 0 at its start to 1 at its end."""
        start, end = np.array(self.points)
        return (points - start) @ (end - start) / max((end - start) @ (end - start), 1e-9)

    def spans(self, points: np.ndarray) -> np.ndarray:
        """Returns which points are beside the line rather than past one of its ends."""
        return np.abs(self.along(points) - 0.5) <= 0.5

    def nearest_point(self, point: np.ndarray) -> Point:
        """Returns the point of this line that lies beside another."""
        x, y = (point - self.depth(point) * self._forward).tolist()
        return x, y

    def is_near(self, points: np.ndarray, reach: np.ndarray) -> np.ndarray:
        """Returns which points are within their reach of the rectangle around it."""
        low, high = np.min(self.points, axis=0), np.max(self.points, axis=0)
        return np.maximum(*np.maximum(low - points, points - high).T) < reach

    def is_within(self, size: tuple[int, int]) -> bool:
        return bool(within(np.array(self.points), size).all())

    def direction(self, *, forward: bool) -> str:
        """Returns the name of one of its two directions, such as 'leftward'. Forward is into a
        zone."""
        if not self.is_line:
            return ENTERED if forward else LEFT
        if self.directions:
            return self.directions[0 if forward else 1]
        x, y = self._forward if forward else -self._forward
        if abs(x) >= abs(y):
            return "rightward" if x > 0 else "leftward"
        return "downward" if y > 0 else "upward"

    def with_fixed_directions(self) -> "LineOrZone":
        """Returns a copy whose directions keep their present names, however it is turned."""
        names = self.direction(forward=True), self.direction(forward=False)
        return replace(self, directions=names) if self.is_line else self

    def moved(self, homography: np.ndarray, time_s: float) -> "LineOrZone | None":
        """Returns it as it lies in another frame, or None if part of it is behind that camera."""
        points = project(homography, np.array(self.points))
        if not np.isfinite(points).all():
            return None
        return replace(self, time_s=time_s, points=tuple((x, y) for x, y in points.tolist()))

    @property
    def _forward(self) -> np.ndarray:
        x, y = np.subtract(self.points[1], self.points[0])
        return np.array([y, -x]) / max(np.hypot(x, y), 1e-9)
