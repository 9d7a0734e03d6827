"""Each kind of record is read back from a flight as it was written."""

import shutil

import numpy as np
import pytest

from app.counting.lines_and_zones import LineOrZone
from app.flight.review.review import Review
from app.flight.store.edits import AddedSighting, Anchor, CrossingEdit, EditLog, Split
from app.flight.store.embeddings import Look
from app.flight.store.examination import Findings
from app.flight.store.flight import Flight, SearchRef
from app.telemetry.samples import blank
from app.telemetry.timeline import Source
from app.telemetry.wgs84 import LatLon
from app.tracking.tracks import LINK
from detector.verification.verifier import Judgement
from tests.support.stored_flights import car, store_flight


@pytest.fixture
def folder(tmp_path):
    return store_flight(tmp_path / "flight", 1, 4, lambda time_s: [car(1, 100, 100)])


def samples_at(*times_s):
    samples = blank(len(times_s))
    samples["time_s"], samples["lat"], samples["lon"] = times_s, 50, 8
    return samples


def test_a_flight_keeps_its_own_id_and_its_site_when_renamed_and_copied(folder, tmp_path):
    other = store_flight(tmp_path / "other", 1, 1, lambda time_s: [])
    with Flight(folder) as flight, Flight(other) as other_flight:
        assert flight.facts.id != other_flight.facts.id and flight.facts.search is None
        flight.change(name="Renamed", search=SearchRef("7", "Hof Süd"))
    with Flight(shutil.copytree(folder, tmp_path / "copy")) as copy:
        assert (copy.facts.id, copy.facts.search) == (flight.facts.id, SearchRef("7", "Hof Süd"))


def test_embeddings_are_kept_by_track_and_time_and_go_with_their_examination(folder):
    vectors = np.random.default_rng(0).uniform(-1, 1, (2, 128))
    first = Look(1, 0.25, Judgement("car", "van", 0.875, vectors[0]))
    second = Look(1, 0.5, Judgement("person", "", 0.125, vectors[1]))
    with Flight(folder) as flight:
        flight.shown_examination().save(Findings(looks=[second, first]))
    with Flight(folder) as flight:
        examination = flight.shown_examination()
        found = examination.looks()
        assert [(*each[:2], *each.judgement[:3]) for each in found] == [
            (1, 0.25, "car", "van", 0.875),
            (1, 0.5, "person", "", 0.125),
        ]
        np.testing.assert_allclose([each.judgement.embedding for each in found], vectors, atol=1e-3)
        examination.delete()
        assert not examination.looks()


def test_links_replace_those_of_their_own_tracks_only(tmp_path):
    cars = [car(track, 100 * track, 100) for track in (1, 2, 3, 4)]
    with Flight(store_flight(tmp_path / "flight", 1, 4, lambda time_s: cars)) as flight:
        examination = flight.shown_examination()
        tracks = examination.tracks().copy()
        examination.save_links(np.array([(1, 2, 0.25), (3, 4, 0.375)], LINK), tracks)
        tracks["sighting"][1] = 1
        examination.save_links(np.array([(2, 1, 0.75)], LINK), tracks[:2])
        assert examination.links().tolist() == [(2, 1, 0.75), (3, 4, 0.375)]
        assert examination.tracks()["sighting"].tolist() == [1, 1, 3, 4]
        examination.delete()
        assert not len(examination.links())


def test_telemetry_keeps_its_omissions_and_grows_while_another_connection_reads_it(folder):
    with Flight(folder, recording=True) as writer, Flight(folder) as reader:
        writer.geodata.add([(Source(name="link", omissions=("3 readings",)), samples_at())])
        reader.reload()
        ((source_id, source),) = reader.geodata.sources.items()
        assert source.omissions == ("3 readings",) and not len(reader.geodata.fixes)
        for later_s, all_s in (((0, 0.25), [0, 0.25]), ((0.5,), [0, 0.25, 0.5])):
            writer.geodata.append(source_id, samples_at(*later_s))
            reader.reload()
            assert reader.geodata.fixes["time_s"].tolist() == all_s
        writer.geodata.remove(source_id)
        assert not len(reader.geodata.samples(source_id))


def test_sightings_crossings_splits_and_direction_names_are_kept_and_can_be_undone(folder):
    first, later = (Anchor(time_s, (80, 90, 120, 110), "car") for time_s in (0, 0.5))
    edits = [
        AddedSighting(0.25, "person", xyxy=(1, 2, 3, 4), note="Red jacket"),
        AddedSighting(0.5, "person", position=LatLon(50.1, 8.2)),
        CrossingEdit(1, 0.25, True, "added", "car", "van"),
        CrossingEdit(1, 0.5, False, "removed", "car", anchor=first),
        LineOrZone("gate", 0, ((0, 0), (0, 9)), directions=("in", "out")),
        Split(first, later),
    ]
    with Review(folder) as review:
        for edit in edits:
            review.edit(edit)
    with Review(folder) as review:
        assert list(EditLog(review.flight.database).read().values()) == edits
        assert review.undo() == edits[-1]
