"""Carries lines and zones to another flight over the same ground, as after a change of battery."""

from collections.abc import Callable

from app.counting.lines_and_zones import LineOrZone
from app.flight.review.review import Review
from app.registration.place_recognition import PlaceRecognizer
from app.registration.thumbnail import Thumbnail
from detector.errors import UserError


def copy_lines_and_zones(source: Review, target: Review, progress: Callable[[float], None]) -> None:
    """Copies those whose names the target lacks, and raises if the ground under any is not
    found."""
    if not (source.examination and target.examination and source.lines_and_zones):
        raise UserError("Both flights must be examined, and the other must have lines or zones.")
    recognizer, keyframe_times_s = PlaceRecognizer(), {}
    for time_s, keyframe in target.examination.keyframes():
        progress(time_s / target.flight.duration_s)
        recognizer.add(
            keyframe.id, keyframe.size, target.examination.keyframe_thumbnail(keyframe.id)
        )
        keyframe_times_s[keyframe.id] = time_s
    sizes = {keyframe.id: keyframe.size for _, keyframe in source.examination.keyframes()}

    def carried(line_or_zone: LineOrZone) -> LineOrZone | None:
        frame = source.frame_near(line_or_zone.time_s)
        if not (source.examination and frame and frame.frame_pose.keyframe_id in sizes):
            return None
        own_id = frame.frame_pose.keyframe_id
        thumbnail = Thumbnail.from_jpeg(
            source.examination.keyframe_thumbnail(own_id), sizes[own_id]
        )
        for other_id, link in recognizer.recognise(thumbnail).items():
            return line_or_zone.moved(link @ frame.frame_pose.pose, keyframe_times_s[other_id])
        return None

    taken, lost = {line_or_zone.name for line_or_zone in target.lines_and_zones.values()}, []
    for line_or_zone in source.lines_and_zones.values():
        if line_or_zone.name not in taken:
            if copy := carried(line_or_zone.with_fixed_directions()):
                target.edit(copy)
            else:
                lost.append(line_or_zone.name)
    if lost:
        raise UserError(
            f"The ground under {', '.join(lost)} was not recognised in this flight. "
            "Draw it here under the same name."
        )
