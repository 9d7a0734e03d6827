"""Shows a position as a large QR code and in large type, black on white for sunlight."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QDialog, QLabel, QWidget

from app.export.spots import Spot, geo_link, qr_code
from app.geo.coordinates import USUAL_FORM
from app.operations.hand_over import coordinate_form
from app.ui.widgets.basics import Grow, button, column, label, row

_SHARE_OF_SCREEN = 0.72  # of its height
_TEXT_WIDTH_PX = 520
_MOST_CHARACTERS = 160
_STYLE = """
QDialog { background: white; }
QLabel { color: black; font-size: 15pt; }
QLabel[role="title"] { font-size: 26pt; font-weight: 700; }
"""


class QrDialog(QDialog):
    def __init__(self, parent: QWidget, spot: Spot) -> None:
        super().__init__(parent)
        assert spot.position
        self.setWindowTitle("QR code")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setStyleSheet(_STYLE)
        position, form = spot.position, coordinate_form()
        code = QLabel(pixmap=self._picture(geo_link(position)))
        code.setAccessibleName("QR code")
        lines = (
            (spot.title[:_MOST_CHARACTERS], "title"),
            (position.written(form), "title"),
            (position.written() if form != USUAL_FORM else "", ""),
            (f"{position.caveat[0].upper()}{position.caveat[1:]}. WGS 84.", ""),
            (spot.when, ""),
            (spot.note[:_MOST_CHARACTERS], ""),
        )
        labels = [label(text, role, wrap=True, selectable=True) for text, role in lines if text]
        hint = label("Point a phone's camera at it. The code itself needs no network.", wrap=True)
        close = button("Close", self.reject)
        close.setDefault(True)
        words = QWidget(minimumWidth=_TEXT_WIDTH_PX)
        words.setLayout(column(*labels, None, hint, row(None, close), spacing=14, margins=24))
        self.setLayout(row(code, Grow(words), spacing=0, margins=0))

    def _picture(self, text: str) -> QPixmap:
        """Returns the code at a whole number of pixels for each module, so that it is sharp."""
        modules, ratio = qr_code(text), self.devicePixelRatio()
        count = len(modules)
        room_px = _SHARE_OF_SCREEN * self.screen().availableGeometry().height() * ratio
        side_px = count * int(room_px / count)
        image = QImage(modules.data, count, count, count, QImage.Format.Format_Grayscale8)
        picture = QPixmap.fromImage(image.scaled(side_px, side_px))
        picture.setDevicePixelRatio(ratio)
        return picture
