"""The run's state in the operator's words."""

from app.pipeline.feed import FeedState
from app.pipeline.live import Status


def alarm(status: Status) -> str:
    """Written across a picture that must not pass for live."""
    live = bool(status.source and status.source.live)
    return {
        FeedState.OPENING: "Connecting…" if live else "Opening…",
        FeedState.STALLED: "No signal",
        FeedState.FAILED: "Not connected" if live else "Cannot play this video",
    }.get(status.state or FeedState.PLAYING, "")


def badges(status: Status) -> tuple[str, ...]:
    shown = {
        "SIMULATED": status.source and status.source.simulated,
        "LIVE": status.source and status.source.live and status.state is FeedState.PLAYING,
        "PAUSED": status.state is FeedState.PAUSED,
        "VIDEO ENDED": status.state is FeedState.ENDED,
        "LOADING THE MODEL…": status.loading_model,
        "NO MODEL: NOT DETECTING": not status.model and not status.loading_model,
    }
    return tuple(text for text, applies in shown.items() if applies)


def play_action(status: Status) -> str:
    """What the play button does now; empty if nothing."""
    over = status.state in (FeedState.ENDED, FeedState.FAILED)
    if status.source and status.source.live:
        return "Reconnect" if over or status.state is FeedState.STALLED else ""
    return "Replay" if over else "Play" if status.state is FeedState.PAUSED else "Pause"


def rates(status: Status) -> str:
    if status.state is not FeedState.PLAYING:
        return ""
    parts = [f"Video {status.shown_per_s:.0f} fps"]
    if status.model and status.delay_s is not None:
        parts += [
            f"Examined {status.examined_per_s:.1f} fps",
            f"Delay {status.delay_s * 1e3:.0f} ms",
        ]
    return "   ·   ".join(parts)


def model(status: Status) -> str:
    if status.loading_model:
        return "Loading the model…"
    return f"{status.model.path.stem[:40]} on {status.device}" if status.model else "No model"
