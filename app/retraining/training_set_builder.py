"""Builds a run's training set from all its sources, within its time budget."""

import time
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
from app.retraining.pseudo_labels import pseudo_labels
from app.retraining.scenes import REHEARSED_SEEDS, simulated_scenes
from app.retraining.sources import RunSources
from app.retraining.time_budget import GATE_PASSES, DetectionSpeed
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
_GATE_SHARE = 0.15  # of the run's time, and more if the least evidence needs it
_LEAST_TO_ASK_ABOUT = 6
_HARD_NEGATIVES = 3  # in a picture
_LABELLING_SHARE, _LABELLING_SHARE_ALONE = 0.15, 0.4

Stage = Callable[[str], OnProgress]


@dataclass(frozen=True)
class TrainingSetBuilder:
    sources: RunSources
    given: Sequence[Path]
    """The sources that the operator chose. The others are replayed from earlier runs."""
    predictor: Predictor
    model_key: str
    """The key under which the old model's pseudo-labels are stored."""
    measure_speed: Callable[[LabelledImage], DetectionSpeed]
    budget_s: float
    folder: Path
    begin: Stage

    def build(self) -> TrainingSet:
        training_set = TrainingSet(self.sources.classes)
        old_count = len(self.predictor.card.classes)
        held_out = []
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
                held_out.append(flight.held_out(footage))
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
            if not (adds_classes := len(training_set.classes) > old_count):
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
        training_set.held_out, training_set.judging_s = self._held_out_within_budget(held_out)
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
    ) -> Iterator[LabelledImage | None]:
        store = MachineLabels(review.flight.database)
        for time_s in flight.varied_times(footage, lambda share: None):
            shot = footage.shot_at(time_s)
            labels = pseudo_labels(self.predictor, self.model_key, shot, footage, store)
            footage.close()
            yield flight.training_example(shot, labels)

    def _add_pseudo_labelled(
        self, training_set: TrainingSet, flights: list[Iterator[LabelledImage | None]]
    ) -> None:
        """Pseudo-labels a frame from each flight in turn, until the time for that is spent."""
        share = _LABELLING_SHARE if training_set.new else _LABELLING_SHARE_ALONE
        allowed_s = share * self.budget_s
        report, spent_s = self.begin("Studying unlabelled frames"), 0.0
        images = {image.path: image for image in training_set.new}
        while flights and spent_s < allowed_s:
            report(spent_s / allowed_s)
            started_s, flight = time.monotonic(), flights.pop(0)
            for image in islice(flight, 1):  # a flight with no frame left drops out
                if image:
                    images[image.path] = image
                flights.append(flight)
            spent_s += time.monotonic() - started_s
        training_set.new = list(images.values())

    def _with_hard_negatives(self, training_set: TrainingSet) -> list[LabelledImage]:
        """Marks a few things that the old model faintly detects. Crops are cut around marks and
        labels, so they would otherwise never show what resembles the new class."""
        report, started_s = self.begin("Looking for what could be mistaken"), time.monotonic()
        rng, images = np.random.default_rng(0), list(training_set.new)
        allowed_s = self.budget_s * _LABELLING_SHARE
        for index in rng.permutation(len(images)):
            if (spent_s := time.monotonic() - started_s) >= allowed_s:
                break
            report(spent_s / allowed_s)
            image = images[index]
            (found,) = self.predictor.predict([read_picture(image.path)], FAINTEST_SCORE)
            negatives = rng.permutation(found.xyxy)[:_HARD_NEGATIVES]
            scenery = Labels(negatives, np.full(len(negatives), len(training_set.classes) + 1))
            images[index] = replace(image, labels=Labels.join([image.labels, scenery]))
        return images

    def _held_out_within_budget(
        self, sources: list[list[LabelledImage]]
    ) -> tuple[list[LabelledImage], float]:
        """Chooses as many held-out pictures as the gate has time for, labelled ones first and from
        each source in turn. Returns them with the time that they will take."""
        rng = np.random.default_rng(0)
        mixed = zip_longest(*([each[i] for i in rng.permutation(len(each))] for each in sources))
        images = [image for row in mixed for image in row if image]
        chosen: list[LabelledImage] = []
        spent_s, boxes = 0.0, 0
        speed = self.measure_speed(images[0]) if images else DetectionSpeed(0)
        for image in sorted(images, key=lambda image: not len(image.labels)):
            askable = len(image.labels) or len(chosen) < _LEAST_TO_ASK_ABOUT
            lacking = len(chosen) < LEAST_PICTURES or (boxes < LEAST_BOXES and askable)
            cost_s = GATE_PASSES * speed.detection_s(image.size)
            if not lacking and spent_s + cost_s > _GATE_SHARE * self.budget_s:
                break
            chosen.append(image)
            spent_s, boxes = spent_s + cost_s, boxes + len(image.labels)
        return chosen, spent_s


def _tag_smallest_as_far(images: Sequence[LabelledImage]) -> list[LabelledImage]:
    """Tags the third of the pictures with the smallest objects as FAR, for the last phase."""
    sizes = [float(np.median(areas(i.labels.xyxy))) if len(i.labels) else np.inf for i in images]
    far = set(np.argsort(sizes)[: len(images) // 3 + 1].tolist())
    return [replace(image, subsets=(FAR,)) if i in far else image for i, image in enumerate(images)]
