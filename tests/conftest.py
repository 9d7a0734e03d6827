import gc
import os
import shutil
import threading
from pathlib import Path

os.environ["QT_QPA_PLATFORM"] = "offscreen"
os.environ.pop("SKYTALLY_PYPI_ONLY", None)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every child process compiles the app anew
os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"  # never the real one
os.environ |= {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "ORT_DISABLE_TELEMETRY": "1"}
if "PYTEST_XDIST_WORKER" in os.environ:  # each has one core, and torch's idle threads would spin
    os.environ["OMP_NUM_THREADS"] = "1"

import av
import pytest
from hypothesis import settings
from PySide6.QtCore import QCoreApplication, QEvent

from app.analysis.planning import Sampling
from app.flight.review.review import Review
from app.home.model_library import find_model
from app.simulation.dataset import write_dataset
from app.ui.application import make_application
from detector.models.checkpoint import load_model, save_model
from tests.support import flights
from tests.support.footage import simulated_frames, write_video
from tests.support.keyrings import MemoryKeyring
from tests.support.models import tiny_model
from tests.support.oblique import TILTED
from tests.support.rtsp import RtspServer
from tests.support.small_yard import small_days
from tests.support.visits import VISITS, fly_visits
from tests.support.waiting import wait_until

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


def pytest_configure(config):
    """What PyAV deprecates, its next version removes. Its other warnings would reach users."""
    # PyAV is compiled, so its warnings are put down to the module that called it.
    config.addinivalue_line("filterwarnings", r"error::DeprecationWarning:(app|av|tests)\.")
    if hasattr(av, "UnusedOptionWarning"):  # from PyAV 19.1
        config.addinivalue_line("filterwarnings", r"error::av.UnusedOptionWarning:app\.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Or a later test's worker thread might be the one to destroy this test's window."""
    result = yield
    if "qapp" in item.fixturenames:
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.collect()
        gc.freeze()  # or each collection spends a third of a second on the libraries' objects
    return result


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("SKYTALLY_HOME", str(tmp_path / "home"))
    monkeypatch.setattr("app.home.secrets._unkept", {})
    return tmp_path / "home"


@pytest.fixture(autouse=True)
def no_leaked_threads():
    yield
    wait_until(lambda: not [t for t in threading.enumerate() if t.name.startswith("skytally-")])


@pytest.fixture(scope="session")
def small_yard_originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("yard")
    return [day.fly(folder / str(day.number)) for day in small_days()]


@pytest.fixture
def yard_flights(small_yard_originals, tmp_path):
    """Copies of the two surveys of `small_days`, the earlier first."""
    return [
        shutil.copytree(each, tmp_path / f"day-{each.parent.name}") for each in small_yard_originals
    ]


@pytest.fixture(scope="session")
def qapp():
    return make_application()


@pytest.fixture(scope="session")
def real_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("real data is not at ../shared/data")
    return folder


@pytest.fixture(scope="session")
def starter():
    return load_model(find_model("starter"))


@pytest.fixture
def tiny_file(tmp_path):
    path = tmp_path / "yard.safetensors"
    save_model(tiny_model(("forklift", "pallet"), width=0.25), path)
    return path


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """Two seconds of the simulated flight."""
    path = tmp_path_factory.mktemp("Flüge 药品 1") / "clip 1.mp4"
    return write_video(path, [frame.pixels for frame in simulated_frames(50)])


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data") / "simulated"
    write_dataset(folder, range(100, 103), frames_each=2, size=(384, 224))
    return folder


@pytest.fixture
def rtsp(tmp_path):
    with RtspServer(tmp_path) as server:
        yield server


@pytest.fixture(scope="session")
def junction_frames():
    return flights.junction()


@pytest.fixture(scope="session")
def junction_video(tmp_path_factory, junction_frames):
    path = tmp_path_factory.mktemp("Flüge 药品 2") / "DJI_20260601121457_0001_D.MP4"
    pictures = [frame.pixels for frame in junction_frames]
    times_s = [number / flights.RATE for number in range(len(pictures))]
    return flights.write_timed_video(path, pictures, times_s, created=flights.STARTED)


@pytest.fixture(scope="session")
def _examined_junction(tmp_path_factory, junction_video, junction_frames):
    detection_source = flights.true_detections(junction_frames)
    return flights.make_flight(
        tmp_path_factory.mktemp("flight"), [junction_video], detection_source
    )


@pytest.fixture
def flight(tmp_path, _examined_junction):
    """The folder of an examined flight over `flights.junction`, free to change."""
    return shutil.copytree(_examined_junction, tmp_path / "Flüge 药品")


@pytest.fixture(scope="session")
def _sampled_junction(tmp_path_factory, junction_video, junction_frames):
    folder = flights.make_flight(tmp_path_factory.mktemp("sampled"), [junction_video])
    detection_source = flights.true_detections(junction_frames)
    flights.examine_with(folder, detection_source, planner=Sampling(every=5))
    return folder


@pytest.fixture
def sampled(tmp_path, _sampled_junction):
    """Like `flight`, but only every fifth frame was examined."""
    return shutil.copytree(_sampled_junction, tmp_path / "sampled")


@pytest.fixture
def review(flight):
    with Review(flight) as opened:
        yield opened


@pytest.fixture(scope="session")
def _examined_tilted(tmp_path_factory):
    return TILTED.fly(tmp_path_factory.mktemp("tilted"))


@pytest.fixture
def tilted(tmp_path, _examined_tilted):
    """The folder of an examined flight of `oblique.TILTED` with its telemetry, free to change."""
    return shutil.copytree(_examined_tilted, tmp_path / "tilted")


@pytest.fixture(scope="session")
def _examined_visits(tmp_path_factory):
    return fly_visits(tmp_path_factory.mktemp("visits"))


@pytest.fixture
def visits(tmp_path, _examined_visits):
    """The folders of the examined flights of `visits.VISITS` by name, free to change."""
    return {e: shutil.copytree(_examined_visits / e / "flight", tmp_path / e) for e in VISITS}


@pytest.fixture
def keyring_items(monkeypatch):
    """A working keyring, and what it holds."""
    keyring = MemoryKeyring()
    monkeypatch.setattr("keyring.core._keyring_backend", keyring)
    return keyring.items
