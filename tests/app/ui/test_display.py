import os
import subprocess
import sys

import pytest
from PySide6.QtGui import QColor

from app.home.layout import change_layout, read_layout
from app.ui import display_menu
from app.ui.theme import THEMES, apply_theme


def contrast(first, second):
    """WCAG's ratio, by which 7 is the strictest level for text."""

    def luminance(colour):
        linear = [((each + 0.055) / 1.055) ** 2.4 for each in QColor(colour).getRgbF()[:3]]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    darker, lighter = sorted(map(luminance, (first, second)))
    return (lighter + 0.05) / (darker + 0.05)


@pytest.mark.parametrize("theme", THEMES.values(), ids=THEMES)
def test_all_text_stands_out_from_its_background(theme):
    for ink in ("text", "muted", "accent", "good", "warning"):
        assert min(contrast(theme[ink], theme[each]) for each in ("window", "panel")) >= 7, ink
    for background in ("chosen", "warned"):
        assert contrast(theme["text"], theme[background]) >= 7


def test_the_sunlight_theme_shows_at_once_and_is_kept(window, qapp):
    def lightness():
        return window.grab().toImage().pixelColor(3, window.height() - 3).lightness()

    try:
        assert lightness() < 60
        window.display.toggle_theme()
        assert lightness() > 240 and read_layout().theme == "sunlight"
    finally:
        apply_theme(qapp, "dark")


def test_only_sizes_that_fit_are_offered_and_one_starts_the_window_again(window, monkeypatch):
    monkeypatch.setattr(display_menu, "_LEAST_ROOM", window.screen().availableSize() * 0.75)
    monkeypatch.setattr(display_menu, "confirm", lambda *_: True)
    window.display.aboutToShow.emit()
    sizes = [each for each in window.display.actions() if "%" in each.text() and each.isEnabled()]
    assert [each.text() for each in sizes] == [f"Text at {n}%" for n in (100, 110, 125)]
    sizes[-1].trigger()
    assert read_layout().text_percent == 125 and window.restarts and not window.isVisible()


def test_the_size_is_used_at_the_next_start_and_given_up_on_too_small_a_screen():
    change_layout(text_percent=200)
    script = (
        "import os; from app.ui import application as a; made = a.make_application();"
        "print(made.devicePixelRatio(), 'QT_SCALE_FACTOR' in os.environ,"
        " a._gives_up_large_text(made))"
    )
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.split() == ["2.0", "False", "True"] and read_layout().text_percent == 100
