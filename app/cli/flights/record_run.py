"""Carries out `record`. It is apart from the options because it loads the video libraries."""

import argparse
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from app.cli.flight_totals import flight_totals
from app.cli.output import ProgressLines, say
from app.flight.review.review import Review
from app.flight.store.flight import check_vacant
from app.flight.store.spans import clock_text
from app.geo.position import position_fields
from app.home.model_library import find_model
from app.home.secrets import stream_key
from app.home.settings import read_settings
from app.live.alerts import Alert, Watch
from app.live.channel import Channel, Listeners
from app.live.feeds.feed import FeedState
from app.live.feeds.sources import FeedSource, publishing_addresses, receiver_source, source_from
from app.live.meters import Delays
from app.live.positions.locator import NOT_CARRIED
from app.live.run import LiveRun
from app.tracking.box_filter import LOWEST_SCORE, BoxFilter
from app.video.addresses import host_and_port, scheme_of
from app.video.link.rtmp_receiver import RTMP_PORT
from detector.errors import UserError

FIRST_PICTURE_S = {False: 15.0, True: 120.0}
"""How long a timed run waits for its first picture, without and with `--listen`."""
_TICK_S, _TELEMETRY_WAIT_S = 0.05, 3.0


def record(args: argparse.Namespace) -> tuple[dict[str, Any], bool]:
    """Records a feed. Returns its totals, and whether it ran until it was meant to stop."""
    source, directions = (_listening_source if args.listen else _fetched_source)(args.address)
    if args.telemetry is not None:
        source = source.with_mavlink(args.telemetry)
    check_vacant(args.out)
    find_model(args.model)
    delays, channels, shown = Delays(), list[Channel](), [-1]
    alert_classes, alerts = frozenset(read_settings().alert_classes), list[Alert]()

    def on_alert(alert: Alert) -> None:
        alerts.append(alert)
        where = alert.position.text() if alert.position else f"no position ({alert.why_unplaced})"
        say(f"{clock_text(alert.anchor.time_s)} New {alert.class_name}: {where}")

    def on_view() -> None:
        for view in filter(None, (channel.take_view() for channel in channels)):
            if view.frame.number != shown[0]:
                shown[0] = view.frame.number
                delays.add(time.monotonic() - view.frame.arrived_s)

    lowest_score = min(args.conf or LOWEST_SCORE, LOWEST_SCORE)
    run = LiveRun(Listeners(on_view, say, on_alert), args.model, args.device, lowest_score)
    try:
        with _stop_requests() as stopping:
            while run.status().loading_model and not stopping.wait(_TICK_S):
                pass
            channels.append(channel := run.open(source, lambda: args.out))
            if model := run.status().model:
                box_filter = BoxFilter(args.conf or model.card.threshold)
                channel.counting.watch = Watch(box_filter, alert_classes)
            if not stopping.wait(_TICK_S) and channel.state is not FeedState.FAILED:
                for line in directions:  # only now is the port open
                    say(line)
            _watch(channel, args, stopping)
            trouble = channel.feed.trouble
            complete = channel.state is not FeedState.FAILED and channel.recorder is not None
    finally:
        run.close(timeout_s=1)
    if not channel.recorders[0].folder:
        why = trouble if trouble != getattr(channel.feed, "waiting", "") else "No video came."
        raise UserError(f"Nothing was recorded. {why if complete else ''}".strip())
    with Review(args.out) as review:
        totals = flight_totals(review) | {"frames": channel.frames, "delay_ms": delays.summary()}
    return totals | {"alerts": list(map(_alert_fields, alerts))}, complete


def _alert_fields(alert: Alert) -> dict[str, object]:
    """Describes an alert with its last position, which may be from a later view than its box."""
    position, zero_s = alert.position, alert.running_count.zero_s
    fields = position_fields(position) | {
        "position_time_s": position and round(position.time_s - zero_s, 3)
    }
    return {
        "time_s": round(alert.anchor.time_s, 3),
        "class": alert.class_name,
        "score": round(alert.score, 3),
        "box": [round(each, 1) for each in alert.anchor.xyxy],
        **fields,
        **({} if position else {"position_note": alert.why_unplaced}),
    }


def _watch(channel: Channel, args: argparse.Namespace, stopping: threading.Event) -> None:
    progress, trouble, began_s = ProgressLines(), "", None
    had_positions = True
    deadline_s = time.monotonic() + max(FIRST_PICTURE_S[args.listen], args.seconds or 0)
    while not stopping.wait(_TICK_S) and channel.recorder and channel.state is not FeedState.FAILED:
        if began_s is None and channel.frames:
            began_s = time.monotonic()
            deadline_s = began_s + (args.seconds or 0)
        if args.seconds and time.monotonic() >= deadline_s:
            return
        if trouble != (trouble := channel.feed.trouble) and trouble:
            say(trouble)
        if began_s and time.monotonic() - began_s > _TELEMETRY_WAIT_S:
            problem = channel.locator.situation.problem
            if problem and had_positions and problem != NOT_CARRIED:
                say(f"No positions: {problem}")
            had_positions = not problem
        if began_s and channel.state is FeedState.PLAYING:
            progress(f"Recording, {clock_text(time.monotonic() - began_s)}")


def _fetched_source(address: str | None) -> tuple[FeedSource, list[str]]:
    if not address:
        raise UserError("Give the feed's address, or --listen to wait for a controller.")
    if not (source := source_from(address)).live:
        raise UserError("`record` takes a live feed's address. For a file, use `analyze`.")
    return source, []


def _listening_source(address: str | None) -> tuple[FeedSource, list[str]]:
    if address and scheme_of(address) != "rtmp":
        raise UserError("With --listen, the address is rtmp://HOST:PORT/live/KEY.")
    place, _, path = (address or "").strip().partition("://")[2].partition("/")
    given = path.strip("/").partition("/")[2].rpartition("/")[2]
    key, kept = (given, True) if given else stream_key()
    source = receiver_source(*host_and_port(place, RTMP_PORT), key)
    placeholder = "KEY" if given else ""  # a key that the operator gave is not printed
    addresses = [each.removesuffix(given) + placeholder for each in publishing_addresses(source)]
    directions = [f"Stream to {each}" for each in addresses]
    if not kept:
        directions.append(
            "This computer has no keyring to keep the key in. Next time, give it in the address."
        )
    return source, directions


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Yields an event that Ctrl+C or SIGTERM sets, since that is how a recording normally ends."""
    stopping, kinds = threading.Event(), (signal.SIGINT, signal.SIGTERM)
    usual = [signal.signal(kind, lambda *_: stopping.set()) for kind in kinds]
    try:
        yield stopping
    finally:
        for kind, handler in zip(kinds, usual, strict=True):
            signal.signal(kind, handler)
