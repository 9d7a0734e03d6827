"""Turns a flight's verdicts and corrected boxes into training and held-out pictures."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from app.flight.labelling.corrections import Corrections
from app.flight.labelling.diversity import appearance_of, most_varied
from app.flight.labelling.holdout import HoldoutSplit
from app.flight.store.footage import Footage, Shot
from app.flight.store.labels import Box, is_among
from app.retraining.pseudo_labels import PseudoLabels
from app.retraining.sources import RunSources
from app.system.threads.progress import OnProgress
from detector.boxes import EVERY_CLASS, Labels
from detector.images import write_jpeg
from detector.labels.dataset import LabelledImage
from detector.labels.subsets import FAR
from detector.labels.synonyms import usual_name

_MOST_JUDGED, _MOST_DERIVED, _MOST_UNLABELLED = 120, 60, 40
_LEAST_UNLABELLED_HELD_OUT, _MOST_UNLABELLED_HELD_OUT = 6, 48
_FEW_BOXES = 12


class FlightExamples:
    def __init__(
        self, corrections: Corrections, sources: RunSources, old_class_count: int, pictures: Path
    ) -> None:
        self._corrections, self._sources, self._pictures = corrections, sources, pictures
        self._old_class_count = old_class_count
        self._flight = corrections.review.flight
        self._stretches = HoldoutSplit(self._flight, also_learnt_s=self._times_of_scarce_boxes())
        self.corrected: set[str] = set()

    def held_out(self, footage: Footage, wanted_px: float) -> list[LabelledImage]:
        """Returns the held-out frames that were marked complete, and about that many pixels of
        others with no labels."""
        frames = self._corrections.frames
        complete = self._within("held out", [t for t in frames if frames[t].complete_for])
        count = wanted_px / math.prod(self._flight.segments[0].size)
        count = int(np.clip(count, _LEAST_UNLABELLED_HELD_OUT, _MOST_UNLABELLED_HELD_OUT))
        others = _evenly_spaced(self._within("held out", self._stretches.spread(200)), count)
        images = {}
        for shot in map(footage.shot_at, complete + others):
            frame = self._corrections.frame(shot.time_s)
            judged = {self._sources.class_id(name) for name in frame.complete_for}
            rows = [(e.xyxy, self._sources.class_id(e.class_name)) for e in frame.labels]
            labels = [(box, i) for box, i in rows if i is not None and i in judged]
            images[shot.time_s] = self._image(shot, labels, self._unjudged(shot, judged))
        return [images[time_s] for time_s in self._within("held out", list(images))]

    def labelled_times(self) -> list[float]:
        """Returns the times of training frames that have a person's label, or one propagated from
        it."""
        corrections, sightings = self._corrections, self._corrections.review.sightings
        rows = [row for row, e in sightings.decisions.items() if e.standing != "unreviewed"]
        judged = self._within("learnt", sorted(sightings.records["best_s"][rows].tolist()))
        spans = [(each.from_s, each.to_s) for each in corrections.followed]
        spans += sightings.track_spans[np.isin(sightings.track_rows, rows)].tolist()
        along = {(from_s + to_s) / 2 for from_s, to_s in spans}  # so that short ones have a frame
        along |= {t for t in self._stretches.spread(200) if any(a <= t <= b for a, b in spans)}
        derived = _evenly_spaced(self._within("learnt", sorted(along)), _MOST_DERIVED)
        own = self._within("learnt", list(corrections.frames))
        return sorted(
            {*own, *_evenly_spaced(judged, _MOST_JUDGED), *map(self._searched_near, derived)}
        )

    def varied_times(self, footage: Footage, progress: OnProgress) -> list[float]:
        """Returns the times of frames to pseudo-label, ordered so that the first are the most
        varied."""
        times_s, looks = self._within("learnt", self._stretches.spread(_MOST_UNLABELLED)), {}
        for number, shot in enumerate(map(footage.shot_at, times_s)):
            progress(number / len(times_s))
            if not self._corrections.frame(shot.time_s).complete_for:
                looks[shot.time_s] = appearance_of(shot.pixels)
        order = most_varied(np.array([*looks.values()]), [0] * len(looks)) if looks else []
        return [list(looks)[index] for index in order]

    def training_example(
        self, shot: Shot, pseudo: PseudoLabels | None = None
    ) -> LabelledImage | None:
        """Returns the frame with its labels, or None if it would teach nothing. A person's labels
        override the pseudo-labels."""
        if self._stretches.part_at(shot.time_s) != "learnt":  # it begins before the time asked for
            return None
        corrections, class_id = self._corrections, self._sources.class_id
        frame, shown = corrections.frame(shot.time_s), corrections.shown(shot.time_s)
        known = [(e.label.xyxy, class_id(e.label.class_name)) for e in shown if e.sure]
        labels = [(box, i) for box, i in known if i is not None]
        boxes = [box for box, _ in labels]
        wrong = [box for box in corrections.dismissed(shot.time_s) if not is_among(box, boxes)]
        classes = self._sources.classes
        self.corrected |= {classes[i] for _, i in labels} | (set(classes) if wrong else set())
        judged = {class_id(name) for name in frame.complete_for}
        # A complete frame also teaches what is not there. But tiny people are easily overlooked.
        complete_for = (name for i, name in enumerate(classes) if i in judged)
        self.corrected |= {name for name in complete_for if usual_name(name) != "person"}
        # Nothing else can say where a new class is not: whoever boxes one, boxes all in the frame.
        new = {i for _, i in labels if i >= self._old_class_count}
        doubtful = [each for each in shown if not each.sure]
        ignored = [(e.label.xyxy, EVERY_CLASS) for e in doubtful if e.origin != "model"]
        # An added find's box is only a guess, but its ground must not be taught as empty.
        finds = (e.box_at(shot.time_s) for e in corrections.review.drawn if e.added)
        ignored += [(box, EVERY_CLASS) for box in finds if box and not is_among(box, boxes)]
        if not frame.labels:
            ignored += [(each.label.xyxy, i) for each in doubtful for i in new]
        if pseudo and not frame.complete_for:
            taken = [*boxes, *wrong, *frame.replaced, *(box for box, i in ignored if i < 0)]
            labels += [(box, i) for box, i in pseudo.sure if not is_among(box, taken)]
            ignored += [(box, EVERY_CLASS) for box in pseudo.doubtful]
            judged |= set(range(self._old_class_count))
        if not (labels or wrong or judged):
            return None
        nothing = [(box, len(classes)) for box in wrong]
        image = self._image(shot, labels + nothing, ignored + self._unjudged(shot, judged | new))
        hard = wrong or any(label.drawn for label in frame.labels)
        return replace(image, subsets=(FAR,) if hard else ())

    def _times_of_scarce_boxes(self) -> list[float]:
        """Returns the times of the frames that hold a new class's few boxes, of which none can be
        spared. A complete frame is evidence, and stays where it is."""
        times_s = [
            time_s
            for time_s, frame in self._corrections.frames.items()
            for label in frame.labels
            if (self._sources.class_id(label.class_name) or 0) >= self._old_class_count
            and not frame.complete_for
        ]
        return times_s if len(times_s) <= _FEW_BOXES else []

    def _within(self, part: str, times_s: list[float]) -> list[float]:
        return [time_s for time_s in times_s if self._stretches.part_at(time_s) == part]

    def _searched_near(self, time_s: float) -> float:
        """Moves a time to a searched frame nearby, since the others have estimated boxes."""
        frames = self._corrections.review.searched_near(time_s, 0.25)
        return frames[0].time_s if frames else time_s

    def _unjudged(self, shot: Shot, judged: set[int | None]) -> list[tuple[Box, int]]:
        """Returns whole-picture ignored regions for the classes that nobody has labelled here."""
        everywhere = (0, 0, *shot.size)
        return [(everywhere, i) for i in range(len(self._sources.classes)) if i not in judged]

    def _image(
        self, shot: Shot, labels: list[tuple[Box, int]], ignored: list[tuple[Box, int]]
    ) -> LabelledImage:
        path = self._pictures / f"{round(shot.time_s * 1000)}.jpg"
        if not path.exists():
            write_jpeg(path, shot.pixels)
        name = self._flight.facts.name
        return LabelledImage(path, shot.size, Labels.of(labels), name, Labels.of(ignored))


def _evenly_spaced(times_s: list[float], most: int) -> list[float]:
    picks = np.linspace(0, len(times_s) - 1, min(most, len(times_s))).round().astype(int)
    return [times_s[index] for index in picks]
