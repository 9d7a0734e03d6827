import numpy as np

from app.registration.keyframe_graph import FramePose, Keyframe, KeyframeGraph


def shift(by_px):
    return np.array([[1.0, 0, by_px], [0, 1, 0], [0, 0, 1]])


def looped_graph(count):
    """Its links disagree, so that the way taken between two keyframes shows in the result."""
    graph, rng = KeyframeGraph(), np.random.default_rng(0)
    for each in range(count):
        earlier = {each - 1, each // 2} & set(range(each))
        graph.add(Keyframe(each, (640, 360), {other: shift(rng.normal()) for other in earlier}))
    return graph


def test_a_search_that_stops_early_and_goes_on_finds_what_a_whole_one_does():
    whole, graph = looped_graph(200).around(90), looped_graph(200)
    for source in (91, 3, 89, 199, 90):
        assert np.array_equal(graph.between(FramePose(source), FramePose(90)), whole[source])
    resumed = graph.around(90)
    assert len(resumed) == 200 and all(np.array_equal(resumed[k], whole[k]) for k in whole)


def test_relating_neighbours_does_not_search_the_whole_flight():
    graph = looped_graph(200)
    graph.between(FramePose(91), FramePose(90))
    found, _ = graph._searches[90]
    assert 91 in found and len(found) <= 6


def test_a_keyframe_is_found_once_it_is_added_and_only_if_it_is_linked():
    graph = looped_graph(3)
    assert graph.between(FramePose(3), FramePose(0)) is None
    graph.add(Keyframe(3, (640, 360), {0: shift(7)}))
    graph.add(Keyframe(4, (640, 360), {}))
    assert np.array_equal(graph.between(FramePose(3), FramePose(0)), shift(7))
    assert graph.between(FramePose(4), FramePose(0)) is None
    assert graph.between(FramePose(), FramePose(0)) is None
