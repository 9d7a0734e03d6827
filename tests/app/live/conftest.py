import pytest

from app.live.feeds.sources import receiver_source
from tests.support.links import KEY, Receiving
from tests.support.rtsp import free_port


@pytest.fixture
def receive(tmp_path):
    started = []

    def start(source):
        started.append(Receiving(source, tmp_path / f"flight {len(started)}"))
        return started[-1]

    yield start
    for each in started:
        each.stop()


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def listening(receive, port):
    return receive(receiver_source("127.0.0.1", port, KEY))
