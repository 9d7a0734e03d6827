import re
import signal
import socket
import subprocess
import sys
import threading
import time
from dataclasses import replace

import pytest

from app.cli.flights import record_run
from app.flight.review.review import Review
from app.simulation.flight import Camera
from app.simulation.telemetry_encoders import encode_mavlink, encode_sei
from app.video.link.nals import START
from detector.images import read_picture
from tests.support.links import KEY, RoughPublisher, encoded, numbers_on, recorded_in, wait_for_port
from tests.support.live_telemetry import free_udp_port, metres_off
from tests.support.rtsp import PASSWORD, free_port
from tests.support.waiting import wait_until

HOVER = Camera(0, 0, 0.5, view_width_m=96).aircraft_state()


def test_an_outage_is_a_gap_in_one_flight(skytally, rtsp, clip, tmp_path):
    def outage():
        wait_until(lambda: (tmp_path / "f" / "flight.sqlite").exists())
        time.sleep(2.5)
        rtsp.end_stream()
        time.sleep(1.2)
        rtsp.publish(clip)

    def radio():
        with socket.socket(type=socket.SOCK_DGRAM) as link:
            while not landed.wait(0.1):
                link.sendto(b"".join(encode_mavlink(HOVER, time.monotonic())), ("127.0.0.1", port))

    port, landed = free_udp_port(), threading.Event()
    (sending := threading.Thread(target=radio, daemon=True)).start()
    rtsp.publish(clip)
    (breaking := threading.Thread(target=outage)).start()
    options = "--telemetry", f"udp://127.0.0.1:{port}", "--seconds", 7, "--json"
    result = skytally("record", rtsp.address(), "--out", tmp_path / "f", *options)
    landed.set()
    breaking.join()
    sending.join()
    totals = result.json
    located = [each for each in totals["alerts"] if each["position_of"] == "object"]
    assert located and "New person" in result.err
    assert all(metres_off(each["lat"], each["lon"], (0, 0)) < 56 for each in located)
    assert result.status == 0 and PASSWORD not in result.out + result.err
    assert totals["frames"] > totals["frames_examined"] > 0 and totals["detections"] > 0
    assert 0 <= totals["delay_ms"]["median"] <= totals["delay_ms"]["p95"]
    ((start_s, end_s),) = totals["gaps"]
    assert end_s - start_s > 1
    for name in ("a.html", "a.txt", "a.csv"):
        assert skytally("export", tmp_path / "f", tmp_path / name).status == 0
    assert "No video was recorded" in (tmp_path / "a.html").read_text("utf-8")
    assert skytally("export", tmp_path / "f", tmp_path / "a.jpg", "--blur-people").status == 0
    assert read_picture(tmp_path / "a.jpg").mean() > 40  # searched, and so not blacked out


@pytest.mark.parametrize("ending", ["kill", "interrupt"])
def test_a_listening_recorder_that_is_killed_loses_under_a_second(tmp_path, tiny_file, ending):
    port, folder = free_port(), tmp_path / "f"
    command = [
        "record",
        "--listen",
        f"rtmp://127.0.0.1:{port}",
        "--out",
        folder,
        "--model",
        tiny_file,
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "app", *command], stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            key = re.fullmatch(
                rf"Stream to rtmp://127.0.0.1:{port}/live/(\w{{8}})\n", process.stderr.readline()
            )[1]
            wait_for_port(port)
            with RoughPublisher(port, key) as publisher:
                sei, sent = START + encode_sei(HOVER), encoded(75, g="250")
                publisher.send([replace(each, data=sei + each.data) for each in sent], pace_s=0.04)
                process.send_signal(signal.SIGINT) if ending == "interrupt" else process.kill()
                process.wait(60)
        finally:
            process.kill()
    with Review(folder) as review:
        assert review.flight.facts.recovered == (ending == "kill") == bool(process.returncode)
        assert review.examination.spans()[-1][1] > 2
        assert review.flight.geodata.fixes["time_s"][-1] > 1.8
    numbers = numbers_on(recorded_in(folder)[1])
    assert numbers == list(range(len(numbers))) and len(numbers) > (50 if ending == "kill" else 72)
    assert not any(
        key.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()
    )


def test_failures_name_the_cause_and_leave_no_flight(
    skytally, flight, clip, tiny_file, tmp_path, monkeypatch
):
    monkeypatch.setitem(record_run.FIRST_PICTURE_S, False, 0.5)
    monkeypatch.setitem(record_run.FIRST_PICTURE_S, True, 0.2)
    out, dead = tmp_path / "f", f"rtsp://a:{PASSWORD}@127.0.0.1:{free_port()}/"
    for arguments, cause in (
        ([dead, "--out", out], "connection was refused"),
        (["--listen", f"rtmp://127.0.0.1:{free_port()}/live/{KEY}", "--out", out], "No video came"),
        ([dead, "--out", flight], "holds a flight already"),
        ([clip, "--out", out], "use `analyze`"),
        (["--out", out], "--listen"),
        ([dead, "--out", out, "--telemetry", "14550"], "udp://HOST:PORT"),
    ):
        result = skytally("record", *arguments, "--seconds", 0.1, "--model", tiny_file)
        assert result.status == 1 and cause in result.err.splitlines()[-1]
        assert PASSWORD not in result.err and KEY not in result.err and not out.exists()
