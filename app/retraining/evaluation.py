"""Compares the old and the new model on held-out pictures, and records the gate's ruling."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, replace
from itertools import groupby, zip_longest

import numpy as np

from app.flight.store.pictures import crop_of
from app.retraining.promotion import (
    LEAST_ADDED_ANSWERS,
    LEAST_ANSWERS,
    MOST_QUESTIONS,
    added_classes,
    promote,
)
from app.retraining.runs import Change, Record, Run
from app.retraining.scenes import STANDARD_SEEDS, simulated_scenes
from app.retraining.taught_classes import packed_appearance
from app.retraining.training_set import TrainingSet
from app.system.threads.progress import OnProgress
from detector.boxes import Detections
from detector.images import read_picture
from detector.inference.predictor import Predictor
from detector.labels.dataset import LabelledImage
from detector.models.card import read_card
from detector.models.checkpoint import load_model, save_model
from detector.training.scoring.evaluation import predict_all
from detector.training.scoring.gate import (
    LEAST_CLASS_BOXES,
    Comparison,
    Decision,
    Difference,
    decide,
)
from detector.training.scoring.recalibration import (
    is_verified,
    score_shifts,
    shift_scores,
    shifted_boxes,
)
from detector.training.scoring.scores import Scores

_MOST_SHOWN = 24
_CROP_PX = 320
_ROOM_TO_RECALIBRATE = 0.75
_SUREST_FOR_EACH = 2


def compare_models(
    run: Run,
    training_set: TrainingSet,
    old: Predictor,
    open_new: Callable[[], Predictor],
    report: OnProgress,
) -> Decision:
    """Runs both models on the held-out pictures and on simulated scenes, recalibrates the new one
    in its file, and applies the gate."""
    classes = training_set.classes
    scenes = simulated_scenes(STANDARD_SEEDS, run.scratch, len(classes), len(classes))
    images = [*training_set.held_out, *scenes]
    was = _boxes_of(old, images, lambda share: report(share / 2))
    now = _recalibrated_boxes(run, open_new, images, len(training_set.held_out), report)
    threshold, slack = old.card.threshold, old.card.score_slack
    held_out, standard = (
        Comparison(was[part], now[part], images[part], classes, threshold, slack)
        for part in (slice(len(training_set.held_out)), slice(len(training_set.held_out), None))
    )
    learnt = {
        i for image in (*training_set.new, *training_set.replayed) for i in image.labels.class_ids
    }
    taught = {name for class_id, name in enumerate(classes) if class_id in learnt}
    # The gate remarks on a corrected class that is never found, which is no news if it never was.
    corrected = {e for e in training_set.corrected if e in taught or held_out.shown_by_old(e)}
    return decide(
        held_out,
        standard,
        taught=taught,
        corrected=corrected,
        measure=training_set.measure,
        least_questions=LEAST_ANSWERS,
    )


def _boxes_of(
    predictor: Predictor, images: Sequence[LabelledImage], report: OnProgress
) -> list[Detections]:
    card = predictor.card
    floor = (card.threshold - card.score_slack) * _ROOM_TO_RECALIBRATE
    class_ids = range(len(card.classes))
    return predict_all(predictor, images, class_ids, lambda done: report(done / len(images)), floor)


def _recalibrated_boxes(
    run: Run,
    open_new: Callable[[], Predictor],
    images: Sequence[LabelledImage],
    held_out_count: int,
    report: OnProgress,
) -> list[Detections]:
    """Recalibrates the new model on the held-out pictures, which come first, and returns what it
    then finds in them all."""

    def find(new: Predictor) -> list[Detections]:
        return _boxes_of(new, images, lambda share: report((1 + share) / 2))

    found = find(new := open_new())
    shifts = score_shifts(found[:held_out_count], images[:held_out_count], new.card)
    if shifts.any():
        save_model(shift_scores(load_model(run.candidate), shifts), run.candidate)
    if shifts[~is_verified(new.card)].any():
        return find(open_new())
    return [shifted_boxes(each, shifts) for each in found]


def record_ruling(run: Run, training_set: TrainingSet, ruling: Decision) -> Record:
    """Stores the scores, and promotes the new model, refuses it or leaves questions to answer."""
    calibration = read_card(run.candidate).calibration
    taught = calibration.taught.keys() if calibration else set[str]()
    least_questions = LEAST_ADDED_ANSWERS if ruling.outcome == "better" else LEAST_ANSWERS
    ruling = _with_unmeasured_open(ruling, added_classes(run))
    open_ones = [
        each
        for each in ruling.differences
        if ruling.outcome == "ask" and each.class_name in ruling.open_classes
    ]
    added = added_classes(run) & ruling.open_classes if ruling.outcome == "ask" else set[str]()
    about_added = sum(each.class_name in added for each in open_ones)
    is_untested = bool(added) and about_added < LEAST_ADDED_ANSWERS
    can_ask = len(open_ones) >= least_questions and not is_untested
    asked = _questions(open_ones, added, taught) if can_ask else []
    shown = asked or _sample(ruling.differences, _MOST_SHOWN, taught)
    run.change(
        cause="unseen" if is_untested else ruling.cause,
        measure=training_set.measure,
        before=_scores_as_dict(ruling.before),
        after=_scores_as_dict(ruling.after),
        changes=_with_crops(shown, training_set.held_out, taught, asked=bool(asked)),
    )
    if ruling.outcome == "better":
        return promote(run, ruling.reason)
    if asked:
        return run.change(state="undecided", reason=ruling.reason)
    reason = ruling.reason
    if is_untested:
        reason += f" There are too few {' or '.join(sorted(added))} boxes there to ask you about."
    elif ruling.outcome == "ask":
        reason += " The two models differ too little there to choose by eye."
    return run.change(state="refused", reason=reason)


def _with_unmeasured_open(ruling: Decision, added: set[str]) -> Decision:
    """Leaves to the operator the added classes that the scores do not measure, since being better
    at cars says nothing of forklifts. One that is hardly shown holds back no measured one."""
    scored = ruling.after.classes.items() if ruling.after else ()
    unmeasured = added - {
        name for name, each in scored if each.boxes >= LEAST_CLASS_BOXES and each.recall
    }
    shown = sum(each.class_name in unmeasured for each in ruling.differences)
    is_negligible = unmeasured != added and shown < LEAST_ADDED_ANSWERS
    if ruling.outcome == "refused" or not unmeasured or is_negligible:
        return ruling
    return replace(ruling, outcome="ask", open_classes=ruling.open_classes | unmeasured)


def _questions(
    differences: Sequence[Difference], added: Collection[str], taught: Collection[str]
) -> list[Difference]:
    """Picks what to ask about. The added classes take turns with all the others together."""
    new = _sample([e for e in differences if e.class_name in added], MOST_QUESTIONS, taught)
    old = _sample([e for e in differences if e.class_name not in added], MOST_QUESTIONS, taught)
    return _in_turn([new, old], MOST_QUESTIONS)


def _in_turn(groups: Sequence[Sequence[Difference]], most: int) -> list[Difference]:
    return [each for row in zip_longest(*groups) for each in row if each][:most]


def _sample(
    differences: Sequence[Difference], most: int, taught: Collection[str]
) -> list[Difference]:
    """Picks up to `most` differences, from each class in turn and at random within a class. Of a
    taught class it picks among the surest, since the answers will set its threshold."""
    rng = np.random.default_rng(0)
    mixed = [differences[i] for i in rng.permutation(len(differences))]
    mixed.sort(key=lambda each: each.class_name)
    classes = [list(members) for _, members in groupby(mixed, lambda each: each.class_name)]
    for members in (each for each in classes if each[0].class_name in taught):
        least_score = sorted(each.score for each in members)[-_SUREST_FOR_EACH * most :][0]
        members.sort(key=lambda each: each.score < least_score)
    return _in_turn(classes, most)


def _with_crops(
    differences: Sequence[Difference],
    images: Sequence[LabelledImage],
    taught: Collection[str],
    *,
    asked: bool,
) -> tuple[Change, ...]:
    """Crops a picture of each difference. One that a label settles counts as answered."""
    changes = []
    for picture, own in groupby(sorted(differences, key=lambda d: d.picture), lambda d: d.picture):
        pixels = read_picture(images[picture].path)
        for each in own:
            jpeg, answered = crop_of(pixels, each.xyxy, _CROP_PX), each.is_object is not None
            teaches = asked and each.class_name in taught
            appearance = packed_appearance(pixels, each.xyxy) if teaches else b""
            facts = each.class_name, each.is_new, each.is_object, asked, answered
            changes.append(Change(jpeg, *facts, each.score, appearance))
    return tuple(changes)


def _scores_as_dict(scores: Scores | None) -> dict[str, object] | None:
    if not scores:
        return None
    classes = {name: asdict(figures) for name, figures in scores.classes.items()}
    return asdict(scores.overall) | {"classes": classes, "images": scores.images}
