"""Writes a range of a flight as a video."""

import itertools
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from app.export.annotating import Annotator
from app.export.location_tags import camera_location, video_tags
from app.export.people_search import may_miss_people
from app.export.request import Request
from app.flight.review.review import Review
from app.flight.store.segments import Segment
from app.system.threads.progress import OnProgress
from app.video.files import SAME_TIME_S, VideoFile
from app.video.sound import Sound, has_sound
from app.video.writer import fitted, writing_video
from detector.errors import UserError
from detector.images import Picture

_LARGEST_PX = (4096, 2304)  # what ordinary players decode
_STILL_S = 1.0
_SEARCH_SHARE = 0.8  # of the time, when the frames must first be searched for people


def write_clip(reviews: Sequence[Review], request: Request, progress: OnProgress) -> None:
    """Writes the clip. Gaps are left out, so it can be shorter than its range."""
    (review,) = reviews
    folder, from_s, to_s = review.flight.folder, request.from_s, request.to_s - SAME_TIME_S
    parts = [
        s for s in review.flight.segments if s.end_s > from_s + SAME_TIME_S and s.start_s < to_s
    ]
    if not parts:
        raise UserError("Nothing was recorded in that range. Choose another.")
    span_s = min(to_s, parts[-1].end_s) - from_s
    sound = any(has_sound(each.locate(folder)) for each in parts if not each.still)
    searches = request.blur_people and may_miss_people(review)
    preparing = _SEARCH_SHARE if searches else 0
    annotator = Annotator(review, request, (from_s, to_s), lambda done: progress(done * preparing))
    rate = 1 / (_STILL_S if parts[0].still else parts[0].frame_s)
    first_s = max(from_s, parts[0].start_s)
    tags = {}
    if request.location:
        tags = video_tags(
            camera_location(review.flight.geodata.telemetry, first_s, from_s + span_s)
        )
    with ExitStack() as files:
        footage = files.enter_context(review.flight.footage())
        size = fitted(footage.true_size(parts[0]), *_LARGEST_PX)
        writer = files.enter_context(writing_video(request.out, size, rate, sound=sound, tags=tags))
        end_s = 0.0
        for segment in parts:
            shots = footage.shots_of(segment, from_s)
            first = next(shots)
            shift_s = end_s - first.time_s
            with closing(_sound_of(folder, segment, first.time_s)) as track:
                for shot in itertools.chain([first], shots):
                    if shot.time_s >= to_s and shot is not first:
                        break
                    progress(preparing + (1 - preparing) * max(shot.time_s - from_s, 0) / span_s)
                    end_s = end_s + _STILL_S if segment.still else shot.end_s + shift_s
                    pixels = _framed(footage.in_true_shape(annotator.annotate(shot), segment), size)
                    writer.add_picture(pixels, shot.time_s + shift_s, end_s)
                    writer.add_sound_until(end_s, track)


def _sound_of(folder: Path, segment: Segment, from_s: float) -> Sound:
    if segment.still:
        return Sound()
    with VideoFile(segment.locate(folder)) as video:
        return Sound(video.path, (video.origin_s or 0) + from_s - segment.start_s)


def _framed(pixels: Picture, size: tuple[int, int]) -> Picture:
    """Fits a picture to that size. An odd side gains a pixel, and another shape gets black bars."""
    height, width, _ = pixels.shape
    if (width, height) == size:
        return pixels
    if 0 <= size[0] - width <= 1 and 0 <= size[1] - height <= 1:
        return np.pad(pixels, ((0, size[1] - height), (0, size[0] - width), (0, 0)), "edge")
    return np.asarray(ImageOps.pad(Image.fromarray(pixels), size))
