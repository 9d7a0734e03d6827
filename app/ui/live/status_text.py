"""Describes the state of the live feeds and the model in the operator's words."""

from collections.abc import Sequence

from app.flight.store.spans import clock_text
from app.live.channel import Channel
from app.live.feeds.feed import FeedState
from app.live.feeds.live_feed import LiveFeed
from app.live.feeds.sources import FeedSource, publishing_addresses
from app.live.finds import Find
from app.live.positions.locator import NOT_CARRIED, Situation
from app.live.run import Status
from app.ui.widgets.picture_state import InfoBadge
from app.video.link.ports import reachable_hosts

ADDRESSES_EVERY_S = 2.0  # the operator may join the controller's network only now
NO_NETWORK = "This computer is on no network yet."
_BEHIND_S = 3.0
_UNMEASURED_S = 1.0


def stream_addresses(source: FeedSource) -> list[str]:
    """Returns the addresses that a controller can push to, or none while there is no network."""
    is_reachable = source.publish_at and reachable_hosts(source.publish_at[0])
    return publishing_addresses(source) if is_reachable else []


def alarm(channel: Channel) -> str:
    """Returns the text to write across a picture that must not pass for live, if any."""
    feed, state = channel.feed, channel.state
    if not isinstance(feed, LiveFeed):
        texts = {FeedState.OPENING: "Opening…", FeedState.FAILED: "Cannot play this video"}
    else:
        texts = {
            FeedState.OPENING: feed.waiting,
            FeedState.STALLED: f"No signal for {clock_text(max(feed.silent_s, 1))}",
            FeedState.FAILED: "Not connected",
        }
    return texts.get(state, "")


def remedy(channel: Channel, addresses: list[str]) -> str:
    """Returns the advice to write under the alarm."""
    feed, state = channel.feed, channel.state
    if not (isinstance(feed, LiveFeed) and alarm(channel)):
        return ""
    lines = [feed.trouble] if feed.trouble != feed.waiting else []
    if state is FeedState.STALLED:
        lines.append("This picture is old. Skytally reconnects by itself.")
    if channel.source.publish_at and state is not FeedState.FAILED:
        to = "\nor ".join(addresses)
        ask = "If the stream has stopped, start it again" if channel.frames else "Start the stream"
        lines.append(f"{ask} on the controller, to:\n{to}" if to else NO_NETWORK)
    return "\n".join(filter(None, lines))


def badges(channel: Channel, status: Status, *, damaged: bool, behind_s: float) -> tuple[str, ...]:
    source, state, recorder = channel.source, channel.state, channel.recorder
    minutes_left = recorder.minutes_left if recorder else None
    recorded = clock_text(recorder.recorded_s if recorder else 0)
    behind = behind_s > _BEHIND_S and status.model and not damaged
    problem = channel.locator.situation.problem
    no_positions = problem not in ("", NOT_CARRIED) and not alarm(channel)
    shown = {
        InfoBadge("SIMULATED", "accent"): source.simulated,
        InfoBadge("LIVE", "good"): source.live and state is FeedState.PLAYING,
        InfoBadge(f"REC {recorded}", "recording"): recorder and recorder.folder,
        "NOT RECORDING": source.live and not recorder,
        f"DISK FULL IN {minutes_left or 0:.0f} MIN": minutes_left is not None,
        "PICTURE DAMAGED: NOT DETECTING": damaged and state is FeedState.PLAYING,
        f"DETECTION IS {behind_s:.0f} S BEHIND": behind and state is FeedState.PLAYING,
        f"EXAMINING AT {channel.examined_scale:.0%} SIZE TO KEEP UP": channel.examined_scale < 1,
        f"NO POSITIONS: {problem.partition('. ')[0].upper()}": no_positions,
        "PAUSED": state is FeedState.PAUSED,
        "VIDEO ENDED": state is FeedState.ENDED,
        "LOADING THE MODEL…": status.loading_model,
        "NO MODEL: NOT DETECTING": not status.model and not status.loading_model,
    }
    return tuple(text for text, applies in shown.items() if applies)


def position_lines(find: Find, form: str) -> tuple[str, str]:
    """Returns a find's coordinates and how far to trust them, or else why it has none."""
    if position := find.position:
        return position.written(form), position.caveat
    return "No position:", find.why_unplaced.partition(". ")[0]


def map_caption(situation: Situation) -> str:
    if situation.problem:
        return f"No positions: {situation.problem.rstrip('.')}." if situation.chart else ""
    if not (delay := situation.delay):
        return situation.readout
    if delay.alignment == "pictures" and delay.doubt_s < _UNMEASURED_S:
        return f"{situation.readout}\nThe video is {delay.offset_s:z.1f} s behind {delay.name}."
    return f"{situation.readout}\nRadii are wide until a turn shows the video's delay."


def play_action(channel: Channel) -> str:
    """Returns the play button's label, which is empty if the button has nothing to do."""
    over = channel.state in (FeedState.ENDED, FeedState.FAILED)
    if channel.source.live:
        return "Try again" if over else ""
    return "Replay" if over else "Play" if channel.state is FeedState.PAUSED else "Pause"


def outages(channels: Sequence[Channel]) -> str:
    """Names the feeds that are down, for the status line that every workspace shows."""
    lost = [each for each in channels if each.source.live and each.frames and alarm(each)]
    return "   ·   ".join(f"{each.source.name[:30]}: {alarm(each)}" for each in lost)


def rates(channel: Channel | None, status: Status) -> str:
    if not channel or channel.state is not FeedState.PLAYING:
        return ""
    parts = [f"Video {channel.shown.per_second():.0f} fps"]
    if isinstance(channel.feed, LiveFeed):
        parts.append(f"{channel.feed.bytes_a_second * 8e-6:.1f} Mbit/s")
    if status.model and channel.delay_s is not None:
        parts += [
            f"Examined {channel.examinations.per_second():.1f} fps",
            f"Delay {channel.delay_s * 1e3:.0f} ms",
        ]
    return "   ·   ".join(parts)


def model(status: Status) -> str:
    if status.loading_model:
        return "Loading the model…"
    if not status.model:
        return "No model"
    why = "" if status.model is status.for_recordings else ", chosen for this computer"
    return f"{status.model.path.stem[:40]} on {status.device}{why}"
