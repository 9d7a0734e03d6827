"""Fetches RTSP and RTMP streams. FFmpeg's errors can hold the password, so they are never shown."""

from collections.abc import Generator

import av

from app.video.addresses import without_secrets
from app.video.containers import open_container, video_stream
from app.video.link.demuxing import QUICK_OPENING, demux_packets
from app.video.link.protocol import SILENT_S, Link, LinkDown, Packet, Stopped
from detector.errors import UserError

OPEN_TIMEOUT_S = 4.0


class PulledLink(Link):
    def __init__(self, address: str) -> None:
        self._address = address

    def receive(self, stopped: Stopped) -> Generator[Packet]:
        name = without_secrets(self._address)
        is_rtsp = self._address.startswith("rtsp")
        protocol_options = {"rtsp_flags": "prefer_tcp"} if is_rtsp else {"rtmp_live": "live"}
        options = QUICK_OPENING | protocol_options
        read_s = SILENT_S / 2 if is_rtsp else SILENT_S  # RTSP waits twice as long as it is told
        try:
            container = open_container(self._address, options, timeout=(OPEN_TIMEOUT_S, read_s))
        except (av.error.HTTPUnauthorizedError, av.error.HTTPForbiddenError):
            # Trying on could lock the account.
            raise UserError(f"{name} refused the user name or password. Check both.") from None
        except av.FFmpegError as error:
            raise LinkDown(f"Cannot connect to {name}: {_why_not(error)}") from None
        with container:
            try:
                stream = video_stream(container, f"{name} sends no video. Check the address.")
            except UserError as error:
                raise LinkDown(str(error)) from None
            yield from demux_packets(container, stream, stopped)


def _why_not(error: av.FFmpegError) -> str:
    if isinstance(error, av.error.HTTPNotFoundError | av.error.HTTPBadRequestError):
        return "nothing is streaming at that address. Start the stream on the controller."
    if isinstance(error, ConnectionRefusedError):
        return "the connection was refused. Check the port, and that streaming is switched on."
    return "no stream answered. Check the address, and that both are on the same network."
