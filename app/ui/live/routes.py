"""Lists the steps to connect each kind of aircraft, from DJI's documents and users' reports."""

from typing import Literal, NamedTuple

_SAME_NETWORK = (
    "Put this computer and the {} on the same network. A phone's hotspot will do, with no internet."
)
_FIREWALL = "If this computer asks, let Skytally through its firewall."
# The button closes the dialog, so it is in the last step.
_LISTEN = f"Press Start listening, and then start the stream. {_FIREWALL}"


class Route(NamedTuple):
    title: str
    form: Literal["listen", "address", "camera", "udp"]
    steps: tuple[str, ...]
    remark: str = ""
    example: str = ""


ROUTES = (
    Route(
        "Mini, Air, Mavic, Neo or Avata\nwith DJI Fly",
        "listen",
        (
            _SAME_NETWORK.format("controller or its phone"),
            "In DJI Fly's camera view, open the menu, then Transmission, Live Streaming "
            "Platforms, RTMP. Type the address below.",
            _LISTEN,
        ),
        "An RC 2 or RC Pro needs a microphone plugged in. The first DJI RC cannot stream.",
    ),
    Route(
        "Matrice or Enterprise\nwith DJI Pilot 2",
        "listen",
        (
            _SAME_NETWORK.format("controller"),
            "In Pilot 2, open Cloud Service, choose RTMP, and type the address below.",
            _LISTEN,
        ),
    ),
    Route(
        "DJI Dock",
        "listen",
        (
            "Put this computer and the dock on the same network.",
            "In the software that runs the dock, choose RTMP, and type the address below.",
            _LISTEN,
        ),
    ),
    Route(
        "A controller with HDMI\nthrough a capture card",
        "camera",
        (
            "Plug the controller's HDMI into a capture card, and the card into this computer.",
            "On the controller, send only the camera's picture to HDMI if it can.",
            "Choose the card below. Any other camera works too.",
        ),
    ),
    Route(
        "An app or camera\nwith an RTSP or RTMP address",
        "address",
        (
            _SAME_NETWORK.format("controller"),
            "Switch on RTSP streaming there, with a user name and a password.",
            "Enter its address. Mobile SDK apps, and some versions of Pilot 2, use the form shown.",
        ),
        example="rtsp://USER:PASSWORD@CONTROLLER:8554/streaming/live/1",
    ),
    Route(
        "A bridge or another aircraft\nthat sends UDP",
        "udp",
        (
            "Have it send H.264 to the address and port below.",
            f"Press Start listening. {_FIREWALL}",
        ),
        "Raw H.264, RTP and MPEG-TS all work. UDP has no key, so use a network that you trust.",
    ),
)
