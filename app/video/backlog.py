"""How far a live stream's reader is behind the sender."""

_WAITED_S = 0.008  # a read that takes this long found nothing queued
_TOO_LATE_S = 1.0
_CAUGHT_UP_S = 0.3


class Backlog:
    """A computer that cannot decode in time would show ever older pictures as live, the rest
    waiting in the network's buffers. So it passes over packets until a fresh keyframe."""

    def __init__(self) -> None:
        self.late_s = 0.0
        self._offset_s: float | None = None
        self._skipping = False

    def wants(self, sent_s: float, asked_s: float, now_s: float, *, keyframe: bool) -> bool:
        """`sent_s` is on the stream's clock; the others are when the read began and ended."""
        offset_s = now_s - sent_s
        # Starting afresh at the live edge also absorbs drift and jumps of the sender's clock.
        if self._offset_s is None or offset_s < self._offset_s or now_s - asked_s > _WAITED_S:
            self._offset_s = offset_s
        self.late_s = offset_s - self._offset_s
        if self.late_s > _TOO_LATE_S:
            self._skipping = True
        elif keyframe and self.late_s < _CAUGHT_UP_S:
            self._skipping = False
        return not self._skipping
