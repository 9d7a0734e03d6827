"""The thread that checks, fetches and copies a new model while detection goes on."""

from collections.abc import Callable
from pathlib import Path

from app.home.failures import describe_failure
from app.home.model_import import add_model
from app.system.threads.progress import Notify
from app.system.threads.worker import Worker


class ModelImporter(Worker):
    def __init__(
        self, source: str | Path, on_added: Callable[[Path], None], notify: Notify
    ) -> None:
        """The callbacks run in this thread. Once it is stopped, `on_added` is not called."""
        super().__init__("importer")
        self._source = source
        self._on_added = on_added
        self._notify = notify

    def _run(self) -> None:
        try:
            path = add_model(self._source)
        except Exception as error:  # a stranger's file can fail in any way
            self._notify(describe_failure(error))
            return
        if not self._stopping.is_set():
            self._on_added(path)
