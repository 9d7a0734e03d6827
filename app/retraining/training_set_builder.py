"""Builds a run's training set from all its sources, within the pixels that it may examine."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from pathlib import Path

import numpy as np

from app.flight.labelling.corrections import Corrections
from app.flight.review.review import Review
from app.flight.store.footage import Footage
from app.flight.store.machine_labels import MachineLabels
from app.retraining.flight_examples import FlightExamples
from app.retraining.large_objects import reduced_copies
from app.retraining.pseudo_labels import pseudo_labels
from app.retraining.scenes import REHEARSED_SEEDS, simulated_scenes
from app.retraining.sources import RunSources
from app.retraining.training_set import TrainingSet
from app.system.threads.progress import OnProgress
from detector.boxes import Labels, areas
from detector.errors import UserError
from detector.images import read_picture
from detector.inference.predictor import Predictor
from detector.labels.dataset import LabelledImage
from detector.labels.splits import divide
from detector.labels.subsets import FAR
from detector.training.scoring.gate import LEAST_BOXES, LEAST_PICTURES
from detector.training.test_time_augmentation import FAINTEST_SCORE

_HELD_OUT_SHARE = 0.25
_LEAST_TO_ASK_ABOUT = 6
_LEAST_PX_WITH_NEW_CLASSES = 16e6  # since many frames may hold none of them
_HARD_NEGATIVES = 3  # in a picture
# These are multiples of the held-out frames' pixels.
_PSEUDO_LABELLED, _PSEUDO_LABELLED_ALONE, _SEARCHED_FOR_NEGATIVES = 1.5, 4, 3

Stage = Callable[[str], OnProgress]
_PseudoLabelled = Iterator[tuple[LabelledImage | None, tuple[int, int]]]
"""Each frame, or None if it teaches nothing, with its size."""


@dataclass(frozen=True)
class TrainingSetBuilder:
    sources: RunSources
    given: Sequence[Path]
    """The sources that the operator chose. The others are replayed from earlier runs."""
    predictor: Predictor
    model_key: str
    """The key under which the old model's pseudo-labels are stored."""
    frame_px: float
    """How many pixels of frames to hold out. It is exceeded if the least evidence needs it."""
    folder: Path
    begin: Stage

    def build(self) -> TrainingSet:
        training_set = TrainingSet(self.sources.classes)
        old_count = len(self.predictor.card.classes)
        adds_classes = len(training_set.classes) > old_count
        held_out, held_out_px = [], max(self.frame_px, adds_classes * _LEAST_PX_WITH_NEW_CLASSES)
        for path, dataset in self.sources.datasets.items():
            parts = divide(dataset, _HELD_OUT_SHARE, 0)
            self._part_for(path, training_set).extend(parts["train"].images)
            held_out.append(list(parts["val"].images))
            training_set.corrected |= {name for name, n in parts["train"].box_counts().items() if n}
            if path in self.given:
                training_set.credits.append(f"The dataset {path.name}")
        with ExitStack() as stack:
            unlabelled = []
            for number, (path, folder) in enumerate(self.sources.flights.items()):
                review = stack.enter_context(Review(folder))
                footage = stack.enter_context(Footage(folder, review.flight.segments))
                corrections = self._with_propagated(Corrections(review))
                flight = FlightExamples(
                    corrections, self.sources, old_count, self.folder / str(number)
                )
                held_out.append(flight.held_out(footage, held_out_px))
                if any(len(image.labels) for image in held_out[-1]):
                    training_set.measure = "ap50"  # accepted boxes fit the old model exactly
                self._part_for(path, training_set).extend(
                    self._labelled_frames(flight, footage, path)
                )
                training_set.corrected |= flight.corrected
                if path in self.given:
                    training_set.credits.append(f"The flight {review.flight.facts.name}")
                    unlabelled.append(self._pseudo_labelled(flight, footage, review))
                footage.close()  # many open decoders would fill the memory
            # The old model would label the new class's objects as something else.
            if not adds_classes:
                self._add_pseudo_labelled(training_set, unlabelled)
        if not any(len(image.labels) for image in training_set.new):
            raise UserError(
                "There is nothing to learn from: no labels outside the held-out frames, and no "
                "object that the model is sure of. Confirm some sightings, or correct some boxes."
            )
        training_set.new = _tag_smallest_as_far(training_set.new)
        training_set.replayed = _tag_smallest_as_far(training_set.replayed)
        if adds_classes:
            training_set.new = self._with_hard_negatives(training_set)
        training_set.reduced = reduced_copies(training_set, self.predictor.card, self.folder)
        training_set.held_out = _held_out_within(held_out, held_out_px)
        training_set.rehearsed = simulated_scenes(
            REHEARSED_SEEDS, self.folder, old_count, len(training_set.classes)
        )
        return training_set

    def _part_for(self, source: Path, training_set: TrainingSet) -> list[LabelledImage]:
        return training_set.new if source in self.given else training_set.replayed

    def _with_propagated(self, corrections: Corrections) -> Corrections:
        """Propagates any drawn boxes that the editor was closed too soon to propagate."""
        corrections.review.propagate_drawn(self.begin("Following the boxes that you drew"))
        corrections.reload()
        return corrections

    def _labelled_frames(
        self, flight: FlightExamples, footage: Footage, path: Path
    ) -> list[LabelledImage]:
        report, times_s, images = self.begin(f"Reading {path.name}"), flight.labelled_times(), {}
        for done, time_s in enumerate(times_s):
            report(done / len(times_s))
            if image := flight.training_example(footage.shot_at(time_s)):
                images[image.path] = image
        return list(images.values())

    def _pseudo_labelled(
        self, flight: FlightExamples, footage: Footage, review: Review
    ) -> _PseudoLabelled:
        store = MachineLabels(review.flight.database)
        for time_s in flight.varied_times(footage, lambda share: None):
            shot = footage.shot_at(time_s)
            labels = pseudo_labels(self.predictor, self.model_key, shot, footage, store)
            footage.close()
            yield flight.training_example(shot, labels), shot.size

    def _add_pseudo_labelled(
        self, training_set: TrainingSet, flights: list[_PseudoLabelled]
    ) -> None:
        """Pseudo-labels a frame from each flight in turn, until enough pixels have been."""
        multiple = _PSEUDO_LABELLED if training_set.new else _PSEUDO_LABELLED_ALONE
        allowed_px = multiple * self.frame_px
        report, spent_px = self.begin("Studying unlabelled frames"), 0
        images = {image.path: image for image in training_set.new}
        while flights and spent_px < allowed_px:
            report(spent_px / allowed_px)
            flight = flights.pop(0)
            for image, size in islice(flight, 1):  # a flight with no frame left drops out
                if image:
                    images[image.path] = image
                flights.append(flight)
                spent_px += math.prod(size)
        training_set.new = list(images.values())

    def _with_hard_negatives(self, training_set: TrainingSet) -> list[LabelledImage]:
        """Marks a few things that the old model faintly detects. Crops are cut around marks and
        labels, so they would otherwise never show what resembles the new class."""
        report, spent_px = self.begin("Looking for what could be mistaken"), 0
        rng, images = np.random.default_rng(0), list(training_set.new)
        allowed_px = _SEARCHED_FOR_NEGATIVES * self.frame_px
        for index in rng.permutation(len(images)):
            if spent_px >= allowed_px:
                break
            report(spent_px / allowed_px)
            image = images[index]
            spent_px += math.prod(image.size)
            (found,) = self.predictor.predict([read_picture(image.path)], FAINTEST_SCORE)
            negatives = rng.permutation(found.xyxy)[:_HARD_NEGATIVES]
            scenery = Labels(negatives, np.full(len(negatives), len(training_set.classes) + 1))
            images[index] = replace(image, labels=Labels.join([image.labels, scenery]))
        return images


def _held_out_within(sources: list[list[LabelledImage]], allowed_px: float) -> list[LabelledImage]:
    """Chooses held-out pictures up to that many pixels, labelled ones first and from each source in
    turn."""
    rng = np.random.default_rng(0)
    mixed = zip_longest(*([each[i] for i in rng.permutation(len(each))] for each in sources))
    images = [image for row in mixed for image in row if image]
    chosen: list[LabelledImage] = []
    spent_px = boxes = 0
    for image in sorted(images, key=lambda image: not len(image.labels)):
        askable = len(image.labels) or len(chosen) < _LEAST_TO_ASK_ABOUT
        lacking = len(chosen) < LEAST_PICTURES or (boxes < LEAST_BOXES and askable)
        spent_px += math.prod(image.size)
        if not lacking and spent_px > allowed_px:
            break
        chosen.append(image)
        boxes += len(image.labels)
    return chosen


def _tag_smallest_as_far(images: Sequence[LabelledImage]) -> list[LabelledImage]:
    """Tags the third of the pictures with the smallest objects as FAR, for the last phase."""
    sizes = [float(np.median(areas(i.labels.xyxy))) if len(i.labels) else np.inf for i in images]
    far = set(np.argsort(sizes)[: len(images) // 3 + 1].tolist())
    return [replace(image, subsets=(FAR,)) if i in far else image for i, image in enumerate(images)]
