"""Libraries keep quiet where `CI` is set, so this runs a fresh process without it."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

from tests.support.tools import require_program

QUIETING = re.compile(r"^CI$|_CI$|TF_BUILD|JENKINS|TELEMETRY|OFFLINE|DO_NOT_TRACK|PROXY", re.I)
WORK = """
import socket, sys
from app.cli import main
from app.ui.application import make_application
from app.ui.main_window import MainWindow
from app.ui.session import Session
from tests.support.waiting import wait_until

picture, clip, flight, dataset, port = sys.argv[1:]
application = make_application()
window = MainWindow(session := Session())
window.show()
session.open(clip)
wait_until(lambda: application.processEvents() or "OpenVINO" in session.run.status().device)
wait_until(lambda: session.run.channels[0].frames_examined)
window.quit()
for command in (
    ["detect", picture],
    ["analyze", picture, "--out", flight],
    ["retrain", dataset, "--model", "starter-fast", "--minutes", "0.01", "--steps", "2"],
):
    assert main([*command, "--device", "cpu"]) == 0, command
socket.socket(type=socket.SOCK_DGRAM).sendto(b"seen", ("127.0.0.1", int(port)))
"""


def test_starting_detecting_and_retraining_contact_no_host(tmp_path, dataset, clip):
    """strace also sees native code and child processes. The last line of work is sent to this
    test, to show that a contact would be noticed."""
    environment = {name: value for name, value in os.environ.items() if not QUIETING.search(name)}
    log, picture = tmp_path / "calls", next(dataset.rglob("*.jpg"))
    watch = [
        require_program("strace"),
        "-f",
        "--seccomp-bpf",
        "-e",
        "connect,sendto,sendmsg,sendmmsg",
        "-o",
        log,
    ]
    with socket.socket(type=socket.SOCK_DGRAM) as own:
        own.bind(("127.0.0.1", 0))
        port = own.getsockname()[1]
        subprocess.run(
            [
                *watch,
                sys.executable,
                "-c",
                WORK,
                picture,
                clip,
                tmp_path / "flight",
                dataset,
                str(port),
            ],
            env=environment | {"HOME": str(tmp_path), "CUDA_VISIBLE_DEVICES": ""},
            cwd=Path(__file__).parents[3],
            check=True,
            timeout=300,
        )
    (contact,) = (line for line in log.read_text().splitlines() if "AF_INET" in line)
    assert f"htons({port})" in contact
