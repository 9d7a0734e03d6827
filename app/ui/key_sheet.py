"""Lists every key by the screen on which it works. A test checks it against the real shortcuts."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFormLayout, QWidget

from app import __version__
from app.ui.widgets.basics import button, column, key_text, label, row

_DIGITS = "1 2 3 4 5 6 7 8 9"
_ZOOM = ("+ = - 0", "Zoom in, out; fit")

# Each row has its keys with spaces between them, and what they do.
KEYS: dict[str, tuple[tuple[str, str], ...]] = {
    "Anywhere": (
        ("Ctrl+1 Ctrl+2 Ctrl+3 Ctrl+4", "Workspaces"),
        ("Ctrl+K", "Connect to a drone"),
        ("Ctrl+O", "Open a video"),
        ("Esc", "Close a message"),
        ("F1 Ctrl+Shift+S", "These keys; sunlight"),
        ("Ctrl+Q", "Quit"),
    ),
    "Live": (
        ("C X", "Confirm, dismiss the alert"),
        ("Ctrl+Z", "Change that answer"),
        ("Space", "Pause or play a video"),
        ("Ctrl+R", "Record, or stop"),
        ("B S", "Bookmark, snapshot"),
        ("Z", "Draw a zone"),
        ("G", "Map and finds"),
        ("1 2 3 4", "Choose a feed"),
        _ZOOM,
        ("F", "Full screen"),
        ("Ctrl+W", "Close the feed"),
    ),
    "All flights": (
        ("Ctrl+I", "Import videos"),
        ("Ctrl+Shift+I", "Import a card"),
        ("Ctrl+F Ctrl+L", "Searches, sites"),
        ("/ F2 Del", "Find, rename, remove"),
    ),
    "Sites": (
        ("Ctrl+N Z", "New site, new zone"),
        ("F2 Ctrl+Z", "Rename the zone; undo"),
        ("S L A R N X U", "Compare: correct a spot"),
        ("D B V", "Doubtful; before, after"),
        ("Ctrl+E Ctrl+W", "Export; all flights"),
    ),
    "A flight": (
        ("C X", "Confirm, dismiss"),
        (_DIGITS, "Confirm as that class"),
        ("Shift+X", "Dismiss all like this"),
        ("V Shift+V", "Every view of it, of a spot"),
        ("R", "Review all, in a grid"),
        ("M", "Merge: on one, then the other"),
        ("S Shift+S", "Split from here on, only here"),
        ("D", "Possible doubles: M one, S two"),
        ("H", "Look harder"),
        ("K Shift+K", "Look for clues, review them"),
        ("N B", "Note, bookmark"),
        _ZOOM,
        ("F", "Hide or show the side"),
        ("Shift+L", "Lines and zones"),
        ("L Z", "Draw a line, a zone"),
        ("Del", "Remove the bookmark"),
        ("I O", "Start, end of a range"),
        ("G T Ctrl+F", "Map, telemetry, search"),
        ("Ctrl+C", "Copy the position"),
        ("Ctrl+Z", "Undo"),
        ("Ctrl+Shift+Z", "Redo"),
        ("E", "Correct boxes"),
        ("F2", "Details"),
        ("Ctrl+E", "Export"),
        ("Ctrl+W", "All flights"),
    ),
    "Lines and zones": (
        ("L Z S", "Draw a line, zone, scale"),
        ("P Y", "Paths; use the approaches"),
        ("E Shift+E", "Next, previous end to move"),
        ("F2 Del", "Rename, remove it"),
        ("I Shift+Del", "Add, remove a corner"),
        ("D U", "The doubtful; the audit"),
        ("C X A", "Correct; remove, add one"),
        (_DIGITS, "Give it that class"),
        ("O", "Its other end"),
        ("K T", "Audit: wrong class, turn"),
        ("M R N", "Audit: missed, again, next"),
        ("Backspace F5", "To the figures; count again"),
        _ZOOM,
        ("Ctrl+Z", "Undo"),
        ("Ctrl+Shift+Z", "Redo"),
        ("Ctrl+E Ctrl+W", "Export; back to review"),
    ),
    "Video": (
        ("Space", "Play or pause"),
        (", .", "A frame back, on"),
        ("[ ]", "Slower, faster"),
    ),
    "Photographs": (
        (", .", "Previous, next"),
        ("Space", "Sweep: the next tile"),
        ("Shift+Space", "The tile before"),
        ("Y", "Tick as seen, or not"),
    ),
    "Review all": (
        ("C X U", "Confirm, dismiss, neither"),
        (_DIGITS, "Confirm as that class"),
        ("A", "Choose the rest on screen"),
        ("Shift+X", "Dismiss all like this"),
        ("V", "Every view"),
        ("D", "Below the threshold too"),
        ("F5", "Show new sightings"),
        ("+ = -", "Larger, smaller"),
        ("Ctrl+Z", "Undo"),
        ("Ctrl+Shift+Z", "Redo"),
        ("R Ctrl+W", "Back"),
    ),
    "Correcting boxes": (
        ("D", "New box"),
        ("N Shift+N", "Next, previous box"),
        ("U", "Choose no box"),
        ("Del Backspace", "Delete the box"),
        (_DIGITS, "Use that class"),
        ("A", "Add a class"),
        ("M", "Find more like this"),
        ("K", "Every box here is right"),
        ("PgUp PgDown", "Pictures worth checking"),
        _ZOOM,
        ("Ctrl+Z", "Undo"),
        ("Ctrl+Shift+Z", "Redo"),
        ("Ctrl+W", "Back to review"),
    ),
    "Train": (
        ("Ctrl+R", "Retrain"),
        ("Y N S", "Answer yes, no, cannot tell"),
        ("Backspace", "Back a question"),
    ),
}
_COLUMNS = (
    ("Anywhere", "Live", "All flights", "Sites"),
    ("A flight",),
    ("Lines and zones", "Review all"),
    ("Video", "Photographs", "Correcting boxes", "Train"),
)
_ARROWS = (
    "The arrows move the picture, map, timeline or box that has the focus. Tab moves the focus."
)


class KeySheet(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Keys of Skytally {__version__}")
        self.setObjectName("keys")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        tables = row(*map(_table, _COLUMNS), spacing=20)
        foot = row(label(_ARROWS, "muted"), None, button("Close", self.accept))
        self.setLayout(column(tables, 8, foot, margins=(20, 8, 20, 16)))


def _table(screens: tuple[str, ...]) -> QFormLayout:
    form = QFormLayout(verticalSpacing=3, horizontalSpacing=10)
    for screen in screens:
        heading = label(screen.upper(), "heading")
        heading.setContentsMargins(0, 12, 0, 2)
        form.addRow(heading)
        for keys, action in KEYS[screen]:
            form.addRow(label(_written(keys.split()), "keys"), label(action))
    return form


def _written(keys: list[str]) -> str:
    if len(keys) > 2 and keys[0].endswith("1"):
        return f"{key_text(keys[0])} to {keys[-1][-1]}"
    return "   ".join(map(key_text, keys))
