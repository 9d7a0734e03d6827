"""Compares the old and the new model on held-out pictures, and records the gate's ruling."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby, zip_longest

import numpy as np

from app.flight.store.pictures import crop_of
from app.retraining.promotion import LEAST_ANSWERS, MOST_QUESTIONS, promote
from app.retraining.runs import Change, Record, Run
from app.retraining.scenes import STANDARD_SEEDS, simulated_scenes
from app.retraining.training_set import TrainingSet
from app.system.threads.progress import OnProgress
from detector.images import read_picture
from detector.inference.predictor import Predictor
from detector.labels.dataset import LabelledImage
from detector.training.scoring.evaluation import predict_all
from detector.training.scoring.gate import Comparison, Decision, Difference, decide
from detector.training.scoring.scores import Scores

_MOST_SHOWN = 24
_CROP_PX = 320


def compare_models(
    run: Run, training_set: TrainingSet, old: Predictor, new: Predictor, report: OnProgress
) -> Decision:
    """Runs both models on the held-out pictures and on simulated scenes, and applies the gate."""
    classes = training_set.classes
    scenes = simulated_scenes(STANDARD_SEEDS, run.scratch, len(classes), len(classes))
    images = [*training_set.held_out, *scenes]
    was = predict_all(old, images, range(len(classes)), lambda n: report(n / len(images) / 2))
    now = predict_all(new, images, range(len(classes)), lambda n: report((1 + n / len(images)) / 2))
    threshold, slack = old.card.threshold, old.card.score_slack
    held_out, standard = (
        Comparison(was[part], now[part], images[part], classes, threshold, slack)
        for part in (slice(len(training_set.held_out)), slice(len(training_set.held_out), None))
    )
    learnt = {
        i for image in (*training_set.new, *training_set.replayed) for i in image.labels.class_ids
    }
    taught = {name for class_id, name in enumerate(classes) if class_id in learnt}
    return decide(
        held_out,
        standard,
        taught=taught,
        corrected=training_set.corrected,
        measure=training_set.measure,
        least_questions=LEAST_ANSWERS,
    )


def record_ruling(run: Run, training_set: TrainingSet, ruling: Decision) -> Record:
    """Stores the scores, and promotes the new model, refuses it or leaves questions to answer."""
    open_ones = [
        each
        for each in ruling.differences
        if ruling.outcome == "ask" and each.class_name in ruling.open_classes
    ]
    asked = _sample(open_ones, MOST_QUESTIONS) if len(open_ones) >= LEAST_ANSWERS else []
    shown = asked or _sample(ruling.differences, _MOST_SHOWN)
    run.change(
        measure=training_set.measure,
        before=_scores_as_dict(ruling.before),
        after=_scores_as_dict(ruling.after),
        changes=_with_crops(shown, training_set.held_out, asked=bool(asked)),
    )
    if ruling.outcome == "better":
        return promote(run, ruling.reason)
    if asked:
        return run.change(state="undecided", reason=ruling.reason)
    reason = ruling.reason
    if ruling.outcome == "ask":
        reason += " The two models differ too little there to choose by eye."
    return run.change(state="refused", reason=reason)


def _sample(differences: Sequence[Difference], most: int) -> list[Difference]:
    """Picks up to `most` differences, from each class in turn and at random within a class."""
    rng = np.random.default_rng(0)
    mixed = [differences[i] for i in rng.permutation(len(differences))]
    mixed.sort(key=lambda each: each.class_name)
    classes = [list(members) for _, members in groupby(mixed, lambda each: each.class_name)]
    return [each for row in zip_longest(*classes) for each in row if each][:most]


def _with_crops(
    differences: Sequence[Difference], images: Sequence[LabelledImage], *, asked: bool
) -> tuple[Change, ...]:
    """Crops a picture of each difference. One that a label settles counts as answered."""
    changes = []
    for picture, own in groupby(sorted(differences, key=lambda d: d.picture), lambda d: d.picture):
        pixels = read_picture(images[picture].path)
        for each in own:
            jpeg, answered = crop_of(pixels, each.xyxy, _CROP_PX), each.is_object is not None
            changes.append(
                Change(jpeg, each.class_name, each.is_new, each.is_object, asked, answered)
            )
    return tuple(changes)


def _scores_as_dict(scores: Scores | None) -> dict[str, object] | None:
    if not scores:
        return None
    classes = {name: asdict(figures) for name, figures in scores.classes.items()}
    return asdict(scores.overall) | {"classes": classes, "images": scores.images}
