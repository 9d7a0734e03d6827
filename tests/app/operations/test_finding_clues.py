import json

import cv2
import numpy as np
import pytest

from app.analysis.clues.clue import ClueRequest
from app.analysis.clues.colour_blobs import ColourSearch
from app.analysis.clues.hot_spots import find_hot_spots
from app.analysis.clues.samples import STEP_S, Sample
from app.analysis.clues.search import ClueSearch
from app.analysis.clues.terrain_colours import TerrainColours
from app.cli import main
from app.flight.review.review import Review
from app.flight.store.clues import read_clues
from app.flight.store.flight import Flight
from app.operations.clues import find_clues, read_request
from app.registration.homography import centres, translation
from app.registration.keyframe_graph import FramePose, Keyframe, KeyframeGraph
from app.system.threads.progress import Progress
from detector.errors import Cancelled, UserError
from detector.inference.stills import unknown_scale
from tests.support.flights import fail, make_flight

SIZE = (480, 320)
RED, BLUE = (200, 30, 40), (40, 80, 190)


def scrub(width=SIZE[0]):
    """Patches of green and brown, with a fine grain."""
    rng, size = np.random.default_rng(0), (width, SIZE[1])
    share, grain = (cv2.resize(rng.random((SIZE[1] // n, width // n)), size) for n in (16, 3))
    colours = share[..., None] * (60, 110, 45) + (1 - share[..., None]) * (135, 115, 80)
    return (colours * (0.8 + 0.4 * grain[..., None])).astype(np.uint8)


def with_dots(pixels, *dots, radius=5):
    pixels = pixels.copy()
    for x, y, colour in dots:
        cv2.circle(pixels, (round(x), round(y)), radius, colour, -1)
    return pixels


def places(blobs):
    """The middles of the blobs that are worth a look, to the nearest ten pixels."""
    return centres(blobs["xyxy"][blobs["strength"] > 0.6]).round(-1).tolist()


def colour_search(pixels, scale_at=unknown_scale):
    return ColourSearch(pixels, scale_at, TerrainColours())


def flown(request, dots_at, *, stills=False):
    """The clues of five seconds over the scrub, at 40 pixels a second to the right."""
    graph, ground = KeyframeGraph(), scrub(720)
    graph.add(Keyframe(0, SIZE, {}))
    search = ClueSearch(request, graph, lambda pixels, xyxy: b"")
    for time_s in np.arange(0, 5, STEP_S).tolist():
        left = round(40 * time_s)
        pixels = with_dots(ground, *dots_at(time_s))[:, left : left + SIZE[0]].copy()
        search.add(Sample(time_s, pixels, stills, FramePose(0, translation(np.array([left, 0])))))
    return [clue for clue, _ in search.clues()]


def test_a_lone_colour_is_rare_and_scattered_flowers_are_not():
    flowers = [(x, y, (230, 220, 40)) for x in range(20, 480, 70) for y in range(20, 320, 70)]
    blobs = colour_search(with_dots(scrub(), *flowers, (200, 130, BLUE))).rare()
    assert places(blobs)[0] == [200, 130]
    assert blobs["strength"][0] > 2 * blobs["strength"][1]
    assert places(colour_search(scrub()).rare()) == []


def test_a_known_scale_tells_a_jacket_from_a_roof():
    pixels = with_dots(scrub(), (200, 130, BLUE), radius=14)
    jacket, roof = (
        colour_search(pixels, lambda points, scale=px_per_m: np.full(len(points), scale)).rare()[0]
        for px_per_m in (30.0, 4.0)
    )
    assert jacket["strength"] > 3 * roof["strength"]


@pytest.mark.parametrize("colour", ["red", "#b42832"])
def test_a_picked_colour_is_found_in_sun_and_in_shade(colour):
    dots = (100, 100, (250, 70, 70)), (200, 200, (70, 15, 26)), (300, 100, BLUE)
    blobs = colour_search(with_dots(scrub(), *dots, (400, 200, (240, 200, 30)))).like(colour)
    assert places(blobs) == [[100, 100], [200, 200]]


@pytest.mark.parametrize("black_hot", [False, True])
def test_a_hot_spot_is_small_and_warm(black_hot):
    pixels = with_dots(scrub()[..., [1, 1, 1]], (100, 100, (220,) * 3), (200, 100, (10,) * 3))
    pixels[180:, 300:] = 240  # a warm roof
    pixels = 255 - pixels if black_hot else pixels
    assert places(find_hot_spots(pixels, unknown_scale, black_hot=black_hot)) == [[100, 100]]


@pytest.mark.parametrize("size", [(1, 1), (3, 700), (700, 3), (40, 40)])
def test_tiny_and_blank_pictures_have_no_clues(size):
    request = read_request(["rare, red, hot, moving"])
    search = ClueSearch(request, KeyframeGraph(), lambda pixels, xyxy: b"")
    for step in range(4):
        search.add(Sample(step * STEP_S, np.zeros((*size, 3), np.uint8), is_still=False))
    assert search.clues() == []


@pytest.mark.parametrize("stills", [False, True])
def test_all_views_of_a_spot_are_one_clue_whichever_finders_saw_it(stills):
    request = ClueRequest(rare_colours=True, colours=("red",))
    clues = flown(request, lambda _: [(300, 100, RED), (330, 100, BLUE)], stills=stills)
    strong = [(set(each.kind.split(", ")), len(each.views)) for each in clues if each.score > 0.4]
    views = 10 if stills else 5
    assert sorted(strong, key=lambda each: len(each[0])) == [
        ({"rare colour"}, views),
        ({"red", "rare colour"}, views),
    ]


def test_a_walker_outranks_a_mast_and_neither_a_branch_nor_a_rock_moves():
    def dots_at(time_s):
        walker, mast = (300, 40 + 25 * time_s, (20, 20, 20)), (470 - 24 * time_s, 280, (20, 20, 20))
        branch = (240 + 12 * np.sin(5 * time_s), 220, (20, 20, 20))
        return [walker, mast, branch, (400, 100, RED)]

    walker, *others = flown(ClueRequest(movers=True), dots_at)
    assert np.allclose(
        centres(walker.views["xyxy"])[:, 0], 300 - 40 * walker.views["time_s"], atol=3
    )
    assert all(each.score < walker.score / 2 for each in others)
    assert all(np.allclose(centres(each.views["xyxy"])[:, 1], 280, atol=5) for each in others)


def test_finders_and_colours_are_read_as_people_write_them():
    request = read_request(["Red jacket, black-hot", "#C81E28", "red"])
    assert request == ClueRequest(colours=("red", "#c81e28"), hot_spots=True, black_hot=True)
    for words in ("tartan", "red and blue", "#12"):
        with pytest.raises(UserError, match="does not name one colour"):
            read_request([words])


def test_the_command_finds_clues_without_the_model_and_keeps_verdicts(flight, capsys):
    def analyze(*kinds):
        assert main(["analyze", "--out", str(flight), "--json", "--clues", *kinds]) == 0
        return json.loads(capsys.readouterr().out)

    with Review(flight) as review:
        totals = review.totals()
    first = analyze("red", "moving")  # the flight's model is not installed, so it cannot have run
    assert first["distinct"] == totals
    with Review(flight) as review:
        kinds = [review.kind(row) for row in np.flatnonzero(review.sightings.is_clue).tolist()]
        assert "red" in kinds
        assert any("moving" in kind for kind in kinds)
        review.decide(review.sightings.row_of(1001), "dismissed")
    assert analyze("moving", "red")["clues"] == first["clues"] - 1


def test_a_search_that_is_cancelled_keeps_the_earlier_clues(flight):
    count = find_clues(flight, ClueRequest(colours=("red",)), fail, Progress())
    progress = Progress(lambda text: setattr(progress, "cancelled", progress.share > 0.3))
    with pytest.raises(Cancelled):
        find_clues(flight, None, fail, progress)
    with Flight(flight) as stored:
        assert len(read_clues(stored)) == count > 0
        assert stored.facts.clue_request == ClueRequest(colours=("red",))


def test_a_search_needs_an_examination_and_something_to_look_for(flight, tmp_path, junction_video):
    with pytest.raises(UserError, match="Examine all"):
        find_clues(make_flight(tmp_path / "new", [junction_video]), None, fail, Progress())
    with pytest.raises(UserError, match="at least one"):
        find_clues(flight, ClueRequest(), fail, Progress())
