"""A real RTSP server on loopback, and a publisher that loops a file into it."""

import contextlib
import itertools
import json
import socket
import subprocess
import threading
import time

import av

from tests.support.tools import require_program
from tests.support.waiting import wait_until

USER, PASSWORD = "pilot", "s3cret-word"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class RtspServer:
    """Like DJI's, it demands digest authentication. It delivers only over TCP."""

    def __init__(self, folder, paths=None):
        """`paths` are further paths, in the form of mediamtx's settings."""
        self._paths = paths or {}
        self.port, self.rtmp_port = free_port(), free_port()
        self.sending = threading.Event()
        self._log = folder / "mediamtx.log"
        self._config = folder / "mediamtx.yml"
        self._ended = threading.Event()
        self._publisher = None

    def address(self, path="live", password=PASSWORD):
        return f"rtsp://{USER}:{password}@127.0.0.1:{self.port}/{path}"

    @property
    def rtmp_address(self):
        return f"rtmp://127.0.0.1:{self.rtmp_port}/live?user={USER}&pass={PASSWORD}"

    def __enter__(self):
        program = require_program("mediamtx")
        permissions = [{"action": "publish"}, {"action": "read"}]
        config = {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtmpAddress": f"127.0.0.1:{self.rtmp_port}",
            "rtspTransports": ["tcp"],
            "rtspAuthMethods": ["digest"],
            "authInternalUsers": [{"user": USER, "pass": PASSWORD, "permissions": permissions}],
            "paths": {"all_others": {}} | self._paths,
        } | dict.fromkeys(("hls", "webrtc", "srt"), False)
        self._config.write_text(json.dumps(config))
        with self._log.open("w") as log:
            self._process = subprocess.Popen([program, self._config], stdout=log, stderr=log)
        wait_until(lambda: self._log.read_text().count("listener opened") > 1)
        return self

    def publish(self, video):
        self._ended.clear()
        self.sending.set()
        before = self._log.read_text().count("is publishing")
        self._publisher = threading.Thread(target=self._loop, args=(video,), daemon=True)
        self._publisher.start()
        wait_until(lambda: self._log.read_text().count("is publishing") > before)

    def end_stream(self):
        self._ended.set()
        if self._publisher:
            self._publisher.join()

    def __exit__(self, *_):
        self.end_stream()
        self._process.terminate()
        self._process.wait()

    def _loop(self, video):
        with (
            contextlib.suppress(av.FFmpegError),  # the server may hang up first
            av.open(str(video)) as source,
            av.open(self.address(), "w", "rtsp", {"rtsp_transport": "tcp"}) as output,
        ):
            original = source.streams.video[0]
            stream = output.add_stream_from_template(original)
            started = time.monotonic()
            for lap in itertools.count():
                source.seek(0)
                for packet in filter(lambda packet: packet.size, source.demux(original)):
                    packet.pts += lap * original.duration
                    packet.dts += lap * original.duration
                    due = started + float(packet.dts * packet.time_base)
                    if self._ended.wait(due - time.monotonic()):
                        return
                    packet.stream = stream
                    if self.sending.is_set():
                        output.mux(packet)
