"""Chooses a run's pictures from all its sources, within its time."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

import numpy as np

from app.flight.labelling.corrections import Corrections
from app.flight.review.review import Review
from app.flight.store.footage import Footage
from app.flight.store.machine_labels import MachineLabels
from app.retraining.flight_examples import FlightExamples
from app.retraining.pseudo_labels import pseudo_labels
from app.retraining.scenes import REHEARSED_SEEDS, simulated_scenes
from app.retraining.sources import Sources
from app.retraining.time_budget import JUDGING_PASSES, Pace
from app.retraining.training_set import TrainingSet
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
_JUDGING_SHARE = 0.15  # of the run's time, and more if the least evidence needs it
_LEAST_TO_ASK_ABOUT = 6
_LOOKALIKES = 3  # in a picture
_LABELLING_SHARE, _LABELLING_SHARE_ALONE = 0.15, 0.4

Stage = Callable[[str], Callable[[float], None]]


@dataclass(frozen=True)
class TrainingSetBuilder:
    sources: Sources
    given: Sequence[Path]
    """The other sources are replayed."""
    predictor: Predictor
    maker: str
    """What the old model's labels are filed under."""
    scoring_pace: Callable[[LabelledImage], Pace]
    budget_s: float
    folder: Path
    begin: Stage

    def gather(self) -> TrainingSet:
        training_set, old_count = (
            TrainingSet(self.sources.classes),
            len(self.predictor.card.classes),
        )
        held_out = []
        for path, dataset in self.sources.datasets.items():
            parts = divide(dataset, _HELD_OUT_SHARE, 0)
            self._part_for(path, training_set).extend(parts["train"].images)
            held_out.append(list(parts["val"].images))
            training_set.corrected |= {name for name, n in parts["train"].box_counts().items() if n}
            training_set.credits += [f"The dataset {path.name}"] * (path in self.given)
        with ExitStack() as stack:
            bare = []
            for number, (path, folder) in enumerate(self.sources.flights.items()):
                review = stack.enter_context(Review(folder))
                footage = stack.enter_context(Footage(folder, review.flight.segments))
                corrections = self._with_trails(Corrections(review))
                flight = FlightExamples(
                    corrections, self.sources, old_count, self.folder / str(number)
                )
                held_out.append(flight.held_out(footage))
                if any(len(image.labels) for image in held_out[-1]):
                    training_set.measure = "ap50"  # accepted boxes fit the old model exactly
                self._part_for(path, training_set).extend(self._known(flight, footage, path))
                training_set.corrected |= flight.corrected
                if path in self.given:
                    training_set.credits.append(f"The flight {review.flight.facts.name}")
                    bare.append(self._self_labelled(flight, footage, review))
                footage.close()  # many open decoders would fill the memory
            # The old model would label the new class's objects as something else.
            if not (adds_classes := len(training_set.classes) > old_count):
                self._add_self_labelled(training_set, bare)
        if not any(len(image.labels) for image in training_set.new):
            raise UserError(
                "There is nothing to learn from: no labels outside the held-out frames, and no "
                "object that the model is sure of. Confirm some sightings, or correct some boxes."
            )
        training_set.new, training_set.replayed = map(
            _with_far, (training_set.new, training_set.replayed)
        )
        if adds_classes:
            training_set.new = self._with_lookalikes(training_set)
        training_set.held_out, training_set.judging_s = self._affordable(held_out)
        training_set.rehearsed = simulated_scenes(
            REHEARSED_SEEDS, self.folder, old_count, len(training_set.classes)
        )
        return training_set

    def _part_for(self, source: Path, training_set: TrainingSet) -> list[LabelledImage]:
        return training_set.new if source in self.given else training_set.replayed

    def _with_trails(self, corrections: Corrections) -> Corrections:
        """The editor makes them, unless it was closed first."""
        corrections.review.follow_drawn(self.begin("Following the boxes that you drew"))
        corrections.reload()
        return corrections

    def _known(self, flight: FlightExamples, footage: Footage, path: Path) -> list[LabelledImage]:
        report, times_s, images = self.begin(f"Reading {path.name}"), flight.known_times(), {}
        for done, time_s in enumerate(times_s):
            report(done / len(times_s))
            if image := flight.lesson(footage.shot_at(time_s)):
                images[image.path] = image
        return list(images.values())

    def _self_labelled(
        self, flight: FlightExamples, footage: Footage, review: Review
    ) -> Iterator[LabelledImage | None]:
        store = MachineLabels(review.flight.database)
        for time_s in flight.varied_times(footage, lambda share: None):
            shot = footage.shot_at(time_s)
            labels = pseudo_labels(self.predictor, self.maker, shot, footage, store)
            footage.close()
            yield flight.lesson(shot, labels)

    def _add_self_labelled(
        self, training_set: TrainingSet, flights: list[Iterator[LabelledImage | None]]
    ) -> None:
        """A frame from each flight in turn, until their share of the time is spent."""
        allowed_s = self.budget_s * (
            _LABELLING_SHARE if training_set.new else _LABELLING_SHARE_ALONE
        )
        report, spent_s = self.begin("Studying unlabelled frames"), 0.0
        images = {image.path: image for image in training_set.new}
        while flights and spent_s < allowed_s:
            report(spent_s / allowed_s)
            started_s, flight = time.monotonic(), flights.pop(0)
            for image in flight:
                images |= {image.path: image} if image else {}
                flights.append(flight)
                break
            spent_s += time.monotonic() - started_s
        training_set.new = list(images.values())

    def _with_lookalikes(self, training_set: TrainingSet) -> list[LabelledImage]:
        """Crops are cut around labels, and would miss what else resembles an object."""
        report, started_s = self.begin("Looking for what could be mistaken"), time.monotonic()
        rng, images = np.random.default_rng(0), list(training_set.new)
        allowed_s = self.budget_s * _LABELLING_SHARE
        for index in rng.permutation(len(images)):
            if (spent_s := time.monotonic() - started_s) >= allowed_s:
                break
            report(spent_s / allowed_s)
            image = images[index]
            (found,) = self.predictor.predict([read_picture(image.path)], FAINTEST_SCORE)
            spots = rng.permutation(found.xyxy)[:_LOOKALIKES]
            scenery = Labels(spots, np.full(len(spots), len(training_set.classes) + 1))
            images[index] = replace(image, labels=Labels.join([image.labels, scenery]))
        return images

    def _affordable(self, sources: list[list[LabelledImage]]) -> tuple[list[LabelledImage], float]:
        """Labelled ones first, from each source in turn, spread along it; and the time that they
        will take."""
        rng = np.random.default_rng(0)
        mixed = zip_longest(*([each[i] for i in rng.permutation(len(each))] for each in sources))
        images = [image for row in mixed for image in row if image]
        chosen: list[LabelledImage] = []
        spent_s, boxes = 0.0, 0
        pace = self.scoring_pace(images[0]) if images else Pace(0)
        for image in sorted(images, key=lambda image: not len(image.labels)):
            askable = len(image.labels) or len(chosen) < _LEAST_TO_ASK_ABOUT
            lacking = len(chosen) < LEAST_PICTURES or (boxes < LEAST_BOXES and askable)
            cost_s = JUDGING_PASSES * pace.looking_s(image.size)
            if not lacking and spent_s + cost_s > _JUDGING_SHARE * self.budget_s:
                break
            chosen.append(image)
            spent_s, boxes = spent_s + cost_s, boxes + len(image.labels)
        return chosen, spent_s


def _with_far(images: Sequence[LabelledImage]) -> list[LabelledImage]:
    """The run ends on the hard ones, and the third whose objects are smallest."""
    sizes = [float(np.median(areas(i.labels.xyxy))) if len(i.labels) else np.inf for i in images]
    far = set(np.argsort(sizes)[: len(images) // 3 + 1].tolist())
    return [replace(image, subsets=(FAR,)) if i in far else image for i, image in enumerate(images)]
