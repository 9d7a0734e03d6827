"""Shows one feed's picture, with its boxes, zones, marks and state."""

import time
from pathlib import Path

from PySide6.QtCore import QPoint, QPointF, Signal
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QFocusEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
)

from app.counting.lines_and_zones import Point
from app.live.alert_queue import AlertQueue
from app.live.channel import Channel
from app.live.count_history import CountHistory
from app.live.finds import Find
from app.live.records import Frame, View
from app.live.run import Status
from app.live.running_count import CountState
from app.registration.homography import within
from app.tracking.box_filter import BoxFilter
from app.ui.live import status_text
from app.ui.live.marks import Ring, paint_rings, rings_of
from app.ui.theme import COLOURS
from app.ui.widgets.line_and_zone_view import LineAndZoneView
from app.ui.widgets.picture_state import InfoBadge
from detector.boxes import Detections
from detector.errors import UserError

_DAMAGE_SHOWN_S, _FLASH_S = 0.5, 1.5
_CLICK_PX = 5
_REACH_PX = 40  # the ground inside a large ring can be right-clicked too


class FeedTile(LineAndZoneView):
    chosen_by_operator = Signal(object)
    painted = Signal(object)
    """This is emitted once for each frame, when it has been painted."""
    find_chosen = Signal(object)
    find_menu_requested = Signal(object, QPoint)
    spot_menu_requested = Signal(object, object, object, QPoint)
    """This carries the channel, the view, the point in its picture, and the place on screen."""

    def __init__(self, channel: Channel, box_filter: BoxFilter, queue: AlertQueue) -> None:
        super().__init__()
        self.setMinimumSize(240, 135)
        self.channel = channel
        self.view: View | None = None
        """This is the view on screen, whose boxes are the sightings that have been counted."""
        self._model_view: View | None = None
        self._snapshot: CountState | None = None
        self.history = CountHistory()
        self.title = ""
        """This is shown only when the feed is one of several."""
        self.framed = False
        self._box_filter, self._queue = box_filter, queue
        self._unpainted: Frame | None = None
        self._flash = 0.0, ""
        self._held: CountState | None = None
        self._damaged_since_s: float | None = None
        self._addresses: tuple[float, list[str]] = -status_text.ADDRESSES_EVERY_S, []
        self.drawn.connect(self._add_zone)

    @property
    def in_view(self) -> dict[str, int]:
        """Counts the boxes on screen by class. A stale picture has no counts."""
        if not self.view or self.alarm:
            return {}
        counts = self._box_filter.count(self.view.detections, self.view.classes)
        return dict(zip(self.view.classes, counts.tolist(), strict=True))

    @property
    def so_far(self) -> dict[str, int]:
        """Returns the running count by class, or what is in view if the count still lags that."""
        counts = self._snapshot.count(self._box_filter) if self._snapshot else {}
        return counts | {name: max(n, counts.get(name, 0)) for name, n in self.in_view.items()}

    def take_view(self) -> None:
        if view := self.channel.take_view():
            if not self.view or view.frame is not self.view.frame:
                self._unpainted = view.frame
            since_s = self._damaged_since_s or time.monotonic()
            self._model_view, self._damaged_since_s = view, since_s if view.frame.damaged else None
            self._show_view()

    def set_filter(self, box_filter: BoxFilter) -> None:
        self._box_filter = box_filter
        self._show_view()

    def show_status(self, status: Status) -> None:
        channel, now_s = self.channel, time.monotonic()
        if channel.counting.snapshot is not self._snapshot:  # a verdict, or a paused frame's count
            self._show_view()
        alarm = status_text.alarm(channel)
        if alarm and now_s - self._addresses[0] > status_text.ADDRESSES_EVERY_S:
            self._addresses = now_s, status_text.stream_addresses(channel.source)
        damaged = now_s - (self._damaged_since_s or now_s) > _DAMAGE_SHOWN_S
        badges = status_text.badges(channel, status, damaged=damaged, behind_s=channel.behind_s())
        if self._held:
            instructions = "PICTURE HELD: CLICK EACH CORNER, THE LAST TWICE. ESC CANCELS"
            badges = (instructions, *(each for each in badges if each != "LIVE"))
        if now_s < self._flash[0]:
            badges += (InfoBadge(self._flash[1]),)
        remedy = status_text.remedy(channel, self._addresses[1])
        self.show_state((*filter(None, [InfoBadge(self.title)]), *badges), alarm, remedy)

    def flash(self, badge: str) -> None:
        self._flash = time.monotonic() + _FLASH_S, badge

    def draw_zone(self) -> None:
        """Freezes the picture on the last registered frame, for the operator to draw a zone."""
        if not (held := self.channel.counting.snapshot):
            raise UserError("A zone can be drawn once a frame has been examined.")
        self._held, self.lines_and_zones = held, held.zones
        self.candidates = Detections.empty()
        self.show_picture(held.frame.pixels, Detections.empty(), ())
        self.start_drawing("zone")

    def save_snapshot(self) -> Path:
        if not self.view:
            raise UserError("There is no picture to save yet.")
        return self.channel.save_snapshot(self.view, self._box_filter)

    def focusInEvent(self, event: QFocusEvent) -> None:
        self.chosen_by_operator.emit(self)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        is_click = (event.position() - self._pressed).manhattanLength() <= _CLICK_PX
        if is_click and (find := self._find_at(event.position())):
            self.find_chosen.emit(find)
        super().mouseReleaseEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        by_mouse = event.reason() == QContextMenuEvent.Reason.Mouse
        at = event.pos() if by_mouse else self.rect().center()
        point, on_screen = self.viewport.to_picture(at.toTuple()), self.mapToGlobal(at)
        find = self._find_at(QPointF(at))
        if find and not (find.position and find.position.moving):  # or it is no longer there
            self.find_menu_requested.emit(find, on_screen)
        elif self.view and not self._held and within(point, self._size):
            self.spot_menu_requested.emit(self.channel, self.view, point, on_screen)

    def rings(self) -> list[Ring]:
        """Returns the marks of the alerts and finds that are in the picture."""
        if not self.view or self._held:
            return []
        return rings_of(self.view.marks, self._queue, self.viewport, self._size)

    def _find_at(self, point: QPointF) -> Find | None:
        apart_px = {ring: abs(ring.centre - complex(*point.toTuple())) for ring in self.rings()}
        around = [ring for ring in apart_px if apart_px[ring] <= min(ring.radius_px, _REACH_PX)]
        return min(around, key=apart_px.__getitem__).find if around else None

    def _paint_picture(self, painter: QPainter) -> None:
        super()._paint_picture(painter)
        paint_rings(painter, self.rings())

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.framed:
            with QPainter(self) as painter:
                painter.setPen(QPen(QColor(COLOURS["accent"]), 2))
                painter.drawRect(self.rect().adjusted(1, 1, -1, -1))
        if frame := self._unpainted:
            self._unpainted = None
            self.painted.emit(frame)

    def _show_view(self) -> None:
        """Shows the latest view. Boxes and counts come from one snapshot, so that they agree."""
        self._snapshot = self.channel.counting.snapshot
        if not (view := self._model_view):
            return
        candidates = Detections.empty()
        if self._snapshot:
            view, candidates = self._snapshot.label(view, self._box_filter)
        self.view = view
        self.history.add(view)
        if not self._held:
            self.lines_and_zones, self.candidates = view.zones, candidates
            boxes = self._box_filter.apply(view.detections, view.classes)
            self.show_picture(view.frame.pixels, boxes, view.classes)

    def _add_zone(self, points: tuple[Point, ...] | None) -> None:
        held, self._held = self._held, None
        if held and points:
            self.channel.counting.add_zone(held, points)
        self._show_view()
