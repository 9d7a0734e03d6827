"""For .ci/wheel: an installed Skytally opens its window, and its training process is its own."""

import sys
import threading
from pathlib import Path

import app
from app.home.paths import RESOURCES
from app.retraining.child import TrainingChild
from app.retraining.runs import Run
from app.ui.application import make_application
from app.ui.main_window import MainWindow
from app.ui.session import Session

assert Path(app.__file__).is_relative_to(sys.prefix) and RESOURCES.is_relative_to(sys.prefix)

application = make_application()
window = MainWindow(Session("starter-fast"))
window.show()
application.processEvents()
assert application.styleSheet() and not application.windowIcon().pixmap(32).isNull()
window.quit()

ended = threading.Event()
child = TrainingChild(Run.create(sources=(), options=("--help",)), "cpu", ended.set)
assert ended.wait(300) and child.run.read().state == "trained", child.failure
print("The installed wheel opened its window and started its training process.")
