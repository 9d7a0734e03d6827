"""The live run: up to four feeds, and the one detector that they share.

feed -> latest frame -> overlay -> latest view -> whoever shows it
    '-> latest frame -> detector -^ '-> latest result -> counting -> alerts, flight
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from app.home import model_library as library
from app.home.settings import STARTER
from app.live.channel import Channel, Listeners
from app.live.detector_worker import DetectorWorker, LoadedModel
from app.live.feeds.sources import FeedSource
from app.live.model_importer import ModelImporter
from app.system.memory import HeapTrimmer
from app.system.threads.worker import Worker
from app.tracking.box_filter import LOWEST_SCORE
from detector.errors import UserError
from detector.models.card import read_card

MOST_FEEDS = 4
_SAVE_WAIT_S = 30.0


@dataclass(frozen=True)
class Status:
    model: LoadedModel | None
    loading_model: bool
    device: str
    for_recordings: LoadedModel | None = None
    """The model for stored flights. It differs if a faster one was chosen to keep up live."""


class LiveRun:
    """Its methods belong to the thread that made it, and none but `close` waits."""

    def __init__(
        self,
        listeners: Listeners,
        model: str | None = None,
        device: str = "auto",
        lowest_score: float = LOWEST_SCORE,
        before_loading: Callable[[], object] = lambda: None,
    ) -> None:
        self.channels: list[Channel] = []
        self._listeners, self._device = listeners, device
        self._closing: list[Channel] = []
        self._stopped: list[Worker] = []
        self._importers: list[ModelImporter] = []
        self._stand_in: tuple[Path, LoadedModel] | None = None
        self._detector = DetectorWorker(device, lowest_score, listeners.notify)
        starter = library.installed_models().get(STARTER)

        def first_model() -> Path:
            before_loading()
            return self._first_model(model, device)

        self._detector.load(first_model, fallback=starter)
        self._detector.start()
        self._trimmer = HeapTrimmer()
        self._trimmer.start()

    def open(self, source: FeedSource, record_to: Callable[[], Path] | None = None) -> Channel:
        """Opens a feed beside the drones that are connected, and closes any other video."""
        if sum(each.source.live for each in self.channels) >= MOST_FEEDS:
            raise UserError(f"Skytally shows up to {MOST_FEEDS} feeds. Close one first.")
        for each in [each for each in self.channels if not each.source.live]:
            self.stop_feed(each)
        self.channels.append(channel := Channel(source, self._detector, self._listeners))
        if record_to:
            channel.record(record_to)
        channel.start()
        return channel

    def stop_feed(self, channel: Channel) -> None:
        channel.stop()
        self.channels.remove(channel)
        self._closing.append(channel)
        self._stopped = [each for each in self._stopped if not each.join(0)] + channel.workers

    def take_saved(self) -> list[Path]:
        """Returns the flights of closed feeds that have been saved since the last call."""
        saved = [each for each in self._closing if each.is_saved]
        self._closing = [each for each in self._closing if each not in saved]
        return [folder for channel in saved for folder in channel.flights]

    def use_model(self, source: str | Path) -> None:
        """Switches to a model, first adding it to the library if it is not there."""

        def switch(path: Path) -> None:
            self._detector.load(lambda: path, on_loaded=chosen)

        def chosen(path: Path) -> None:
            self._stand_in = None
            library.remember_model(path)

        for earlier in self._importers:
            earlier.stop()  # it still adds its model, but the newest choice is the one to run
        self._importers = [each for each in self._importers if not each.join(0)]
        self._importers.append(ModelImporter(source, switch, self._listeners.notify))
        self._importers[-1].start()

    def use_default_models(self) -> None:
        """Forgets the operator's choice, and switches to the starter that suits this computer."""
        for earlier in self._importers:
            earlier.stop()
        library.forget_model()
        self._detector.load(lambda: self._first_model(None, self._device))

    def status(self) -> Status:
        # Read in this order and first: once both are false, the model is in place.
        loading = not all(each.join(0) for each in self._importers[-1:]) or self._detector.loading
        model, stand_in = self._detector.model, self._stand_in
        better = stand_in[1] if model and stand_in and stand_in[0] == model.path else model
        return Status(model, loading, self._detector.device_name, better)

    def close(self, timeout_s: float) -> bool:
        """Stops every thread, and says whether all ended in time. Those that have something to
        save are waited for in any case."""
        for channel in list(self.channels):
            self.stop_feed(channel)
        workers = [self._detector, self._trimmer, *self._importers, *self._stopped]
        for worker in workers:
            worker.stop()
        started_s = time.monotonic()
        for channel in self._closing:
            for saver in (*channel.recorders, channel.counting):
                saver.join(started_s + _SAVE_WAIT_S - time.monotonic())
        return all(worker.join(started_s + timeout_s - time.monotonic()) for worker in workers)

    def _first_model(self, name: str | None, device: str) -> Path:
        """Chooses the first model. It runs in the detector's thread, as finding a GPU is slow."""
        usual = library.find_model(name)
        if name:
            return usual
        from detector.cores import CORES
        from detector.devices import CPU, choose_device

        path = library.model_for_live(CORES, has_gpu=device != "cpu" and choose_device() != CPU)
        if path != usual:
            lowest_score = self._detector.lowest_score
            self._stand_in = path, LoadedModel.of(usual, read_card(usual), lowest_score)
        return path
