from pathlib import Path

import pytest

from detector.boxes import EVERY_CLASS, Labels
from detector.labels.dataset import LabelledImage
from detector.training.scoring.gate import Comparison, decide
from tests.support.footage import detections

CLASSES = PERSON, CAR, BOAT = "person", "car", "boat"
EVERYWHERE = (0, 0, 1000, 1000)


def boxes(name, count, slip_px=0, score=0.8):
    top = 100 * CLASSES.index(name)
    corners = [(60 * i + slip_px, top, 60 * i + 40 + slip_px, top + 40) for i in range(count)]
    return [(box, CLASSES.index(name), score) for box in corners]


def ruling(old, new, pictures=4, labelled=True, standard=((), ()), taught=(CAR,), corrected=(CAR,)):
    """Each picture has ten cars, and nothing else is labelled."""
    cars = Labels.of([row[:2] for row in boxes(CAR, 10 * labelled)])
    ignored = Labels.of([(EVERYWHERE, i) for i in ((0, 2) if labelled else (EVERY_CLASS,))])
    image = LabelledImage(Path(), (1000, 1000), cars, "", ignored)
    trials = [
        Comparison([detections(*a)] * n, [detections(*b)] * n, [image] * n, CLASSES, 0.4, 0.08)
        for a, b, n in ((old, new, pictures), (*standard, 1))
    ]
    return decide(
        *trials, taught=set(taught), corrected=set(corrected), measure="ap", least_questions=4
    )


LOOSE, TIGHT, PEOPLE = boxes(CAR, 10, slip_px=6), boxes(CAR, 10), boxes(PERSON, 5)


def test_a_better_model_passes_and_its_changes_are_listed():
    result = ruling(LOOSE[:8] + PEOPLE, TIGHT + PEOPLE)
    assert result.outcome == "better" and "from 8 to 0" in result.reason
    assert [(d.class_name, d.is_new, d.is_object) for d in result.differences] == [
        (CAR, True, True)
    ] * 8


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        (TIGHT, TIGHT, "no better"),
        (TIGHT, LOOSE, "score for car fell"),
        (LOOSE, boxes(CAR, 10, score=0.2), "right boxes for car fell"),
        (LOOSE + PEOPLE, TIGHT + PEOPLE[:3], "misses 8 of the 20 person"),
        (LOOSE, TIGHT + PEOPLE, "adds 20 person"),
    ],
)
def test_it_is_refused_with_the_reason(old, new, why):
    result = ruling(old, new)
    assert result.outcome == "refused" and why in result.reason


def test_forgetting_shows_in_the_standard_scene_when_the_site_has_no_people():
    result = ruling(LOOSE, TIGHT, standard=(PEOPLE, []))
    assert result.outcome == "refused" and "standard scene" in result.reason


def test_a_score_that_slips_across_the_threshold_is_no_disagreement():
    old, new = boxes(PERSON, 5, score=0.41), boxes(PERSON, 5, score=0.39)
    assert ruling(LOOSE + old, TIGHT + new).outcome == "better"


def test_too_little_evidence_asks_however_large_the_gain():
    assert ruling(LOOSE[:2], TIGHT, pictures=2).outcome == "ask"
    unlabelled = ruling(LOOSE[:2], TIGHT, labelled=False)
    assert unlabelled.outcome == "ask" and unlabelled.after is None
    assert {each.is_object for each in unlabelled.differences} == {None}


def test_a_taught_class_without_evidence_is_put_to_the_operator():
    result = ruling(TIGHT, TIGHT + boxes(BOAT, 2), taught=(CAR, BOAT), corrected=(CAR, BOAT))
    assert result.outcome == "ask" and result.open_classes == {BOAT}


def test_machine_labels_do_not_excuse_losing_a_class():
    assert ruling(LOOSE + PEOPLE, TIGHT, taught=(CAR, PERSON)).outcome == "refused"


def test_what_is_renamed_to_a_taught_class_is_asked_about_and_not_called_lost():
    renamed = [(box, CLASSES.index(BOAT), score) for box, _, score in PEOPLE]
    both = {"taught": (CAR, BOAT), "corrected": (CAR, BOAT)}
    result = ruling(LOOSE + PEOPLE, TIGHT + renamed, **both)
    assert result.outcome == "ask" and result.open_classes == {PERSON, BOAT}
    assert ruling(LOOSE + PEOPLE, TIGHT + boxes(BOAT, 5), **both).outcome == "refused"


def test_false_alarms_count_in_a_class_that_neither_finds():
    result = ruling([], boxes(CAR, 5, slip_px=30))
    assert result.outcome == "refused" and "20 more mistakes with car" in result.reason


def test_it_says_when_a_class_that_was_taught_is_never_found():
    taught = {"taught": (CAR, BOAT), "corrected": (CAR, BOAT)}
    assert "finds no boat" in ruling(LOOSE, TIGHT, **taught).reason
    assert "finds no" not in ruling(LOOSE, TIGHT + boxes(BOAT, 1), **taught).reason


def test_changes_too_few_to_ask_about_do_not_overrule_the_scores():
    taught = {"taught": (CAR, BOAT), "corrected": (CAR, BOAT)}
    assert ruling(LOOSE, TIGHT + boxes(BOAT, 1), pictures=3, **taught).outcome == "better"
    assert ruling(LOOSE, TIGHT + boxes(BOAT, 1), pictures=4, **taught).outcome == "ask"


@pytest.mark.parametrize(
    ("old", "new", "settings", "cause"),
    [
        (TIGHT, LOOSE, {}, "worse"),
        (TIGHT + PEOPLE, LOOSE, {}, "forgets"),
        (TIGHT, TIGHT, {}, "no better"),
        (TIGHT, TIGHT, {"pictures": 2}, "no evidence"),
        ([], [], {"labelled": False, "taught": (BOAT,), "corrected": (BOAT,)}, "unseen"),
    ],
)
def test_it_names_the_cause(old, new, settings, cause):
    assert ruling(old, new, **settings).cause == cause


def test_false_boxes_of_a_new_class_are_not_blamed_on_the_labels():
    elsewhere = [((60 * i, 800, 60 * i + 40, 840), CLASSES.index(CAR), 0.8) for i in range(5)]
    result = ruling([], elsewhere)
    assert (result.outcome, result.cause) == ("refused", "confused")


@pytest.mark.parametrize(("name", "outcome"), [(BOAT, "better"), (PERSON, "refused")])
def test_a_few_mistakes_in_a_rare_class_are_outweighed_unless_it_is_people(name, outcome):
    image = LabelledImage(Path(), (1000, 1000), Labels.of([row[:2] for row in TIGHT]), "")
    old, new = [detections(*TIGHT[:6])] * 4, [detections(*TIGHT, *boxes(name, 1))] * 4
    trials = [Comparison(old[:n], new[:n], [image] * n, CLASSES, 0.4, 0.08) for n in (4, 0)]
    learnt = set(CLASSES)
    result = decide(*trials, taught=learnt, corrected=learnt, measure="ap", least_questions=4)
    assert result.outcome == outcome
