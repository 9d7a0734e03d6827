"""A result is reused only if it was made the same way, and replaced only by a whole one."""

import itertools
from dataclasses import replace

import msgspec
import pytest

from app.cli import main
from app.flight.ingest import detection_sources
from app.flight.review.review import Review
from app.flight.store.flight import Flight
from app.flight.store.footage import Footage
from app.operations.examining import examine
from app.system.threads.progress import Progress
from detector.errors import UserError
from detector.models.card import Card
from tests.support.flights import examine_with, make_flight
from tests.support.walkers import FRAMES, detections_for, write_walkers_video


@pytest.fixture
def folder(tmp_path):
    return make_flight(tmp_path / "f", [write_walkers_video(tmp_path)], detections_for("steady"))


def result_of(folder):
    with Review(folder) as review:
        return review.totals(), review.examination.totals(), review.examination.finished


def examine_again(folder, detection_source):
    with Flight(folder) as flight:
        examine(flight, detection_source, Progress(), lambda problem: None, again=True)


def test_again_with_the_card_unplugged_keeps_the_results(tmp_path, capsys):
    video, boxes = write_walkers_video(tmp_path), tmp_path / "boxes.txt"
    boxes.write_text("".join(f"{n + 1},-1,100,20,16,24,0.9\n" for n in range(FRAMES)))
    command = ["analyze", "--out", str(tmp_path / "f")]
    assert main([*command, str(video), "--detections", str(boxes)]) == 0
    video.unlink()
    assert main([*command, "--detections", str(boxes), "--again"])
    assert "is no longer at" in capsys.readouterr().err
    assert main(command) == 0 and "1 object; 14 of 14" in capsys.readouterr().out


def test_a_card_pulled_out_midway_keeps_the_results_on_show(folder, tmp_path, capsys):
    before, detection_source = result_of(folder), detections_for("steady")

    def pulling(pixels, number, lowest, scale):
        (tmp_path / "walkers.mp4").write_bytes(b"")
        return detection_source.find(pixels, number, lowest, scale)

    with pytest.raises(UserError):
        examine_again(folder, replace(detection_source, find=pulling))
    assert result_of(folder) == before
    assert main(["analyze", "--out", str(folder)]) == 0 and "2 person" in capsys.readouterr().out


@pytest.mark.parametrize("model", ["steady", "blind"])
def test_a_run_that_reads_less_than_the_last_does_not_replace_it(folder, monkeypatch, model):
    before, shots_of = result_of(folder), Footage.shots_of

    def failing(*arguments, **options):
        yield from itertools.islice(shots_of(*arguments, **options), 5)
        raise UserError("It is damaged.")

    with monkeypatch.context() as patch:
        patch.setattr(Footage, "shots_of", failing)
        with pytest.raises(UserError, match="earlier results are kept"):
            examine_again(folder, detections_for(model))
    assert result_of(folder) == before


def test_a_whole_run_replaces_the_last_and_repeats_do_not_pile_up(folder):
    same_method = replace(detections_for("steady"), find=detections_for("blind").find)
    for _ in range(3):
        examine_again(folder, same_method)
    with Review(folder) as review:
        assert not review.totals() and len(review.flight.examinations()) == 2


def test_a_result_names_its_weights_card_settings_and_engine(tmp_path, monkeypatch):
    weights, renamed, card = tmp_path / "a.onnx", tmp_path / "b.onnx", Card(classes=("car",))
    for path in (weights, renamed):
        path.write_bytes(b"weights")
    method = detection_sources.model_method(weights, card, 0.2)
    noted = msgspec.structs.replace(card, licence="MIT")
    assert method.serves_for(detection_sources.model_method(renamed, noted, 0.2))
    others = [
        detection_sources.model_method(weights, msgspec.structs.replace(card, **change), 0.2)
        for change in ({"input_scale": 2}, {"classes": ("van",)}, {"threshold": 0.5})
    ]
    renamed.write_bytes(b"other weights")
    others.append(detection_sources.model_method(renamed, card, 0.2))
    monkeypatch.setattr(detection_sources, "ENGINE_VERSION", detection_sources.ENGINE_VERSION + 1)
    others.append(detection_sources.model_method(weights, card, 0.2))
    assert len({each.fingerprint for each in (method, *others)}) == 6
    others.append(msgspec.structs.replace(method, lowest_score=0.25))
    assert not any(method.serves_for(other) for other in others)


def test_a_newer_engine_examines_again_and_keeps_the_operators_threshold(folder):
    with Flight(folder) as flight:
        flight.change(threshold=0.6)
    examine_with(folder, detections_for("steady", engine=99))
    with Flight(folder) as flight:
        assert (flight.facts.examination, flight.facts.threshold) == (2, 0.6)
