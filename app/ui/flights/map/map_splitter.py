"""Puts a flight's video beside its map, divided as the operator last left them."""

from PySide6.QtWidgets import QSplitter, QWidget

from app.home.layout import change_layout, read_layout

_PARTS = 10_000  # more than any screen's pixels, so that Qt takes them as proportions


class MapSplitter(QSplitter):
    def __init__(self, video: QWidget, map_view: QWidget) -> None:
        super().__init__(childrenCollapsible=False)
        self._moved_to: float | None = None
        self.addWidget(video)
        self.addWidget(map_view)
        map_parts = round(read_layout().map_share * _PARTS)
        self.setSizes([_PARTS - map_parts, map_parts])
        self.splitterMoved.connect(self._note_share)

    def hideEvent(self, event: object) -> None:
        if self._moved_to:
            change_layout(map_share=self._moved_to)
            self._moved_to = None

    def _note_share(self) -> None:
        self._moved_to = self.sizes()[1] / sum(self.sizes())
