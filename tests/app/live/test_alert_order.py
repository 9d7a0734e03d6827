from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np

from app.live.alert_queue import AlertQueue
from app.live.alerts import Alert
from detector.verification.relevance_feedback import APPEARANCE_LENGTH


def alert_like(look, score):
    alert = Mock(Alert, feed_id=1, score=score, appearance=np.eye(APPEARANCE_LENGTH)[look])
    alert.running_count, alert.track = None, score
    return alert


def test_a_dismissal_sinks_the_alerts_that_look_like_it_and_drops_none():
    channel = SimpleNamespace(id=1, source=None, counting=Mock())
    queue = AlertQueue(lambda: [channel])
    rock, other_rock, person = alert_like(0, 0.9), alert_like(0, 0.8), alert_like(1, 0.5)
    for each in (rock, other_rock, person):
        queue.add(each)
    assert queue.likeliest_first == [rock, other_rock, person]
    queue.decide("dismissed")
    assert queue.likeliest_first == [person, other_rock] and queue.current is person
    queue.reverse_last()
    assert queue.likeliest_first == [other_rock, person]
