import itertools
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.flight.ingest.recordings import Recording
from app.flight.ingest.timeline import placed
from app.flight.store.segments import Segment, segment_at
from app.flight.store.spans import clock_text, overlap_s, subtract
from app.video.link.clock import StreamClock
from app.video.link.nals import AccessUnit
from app.video.link.protocol import Packet
from tests.support.strategies import floats

NOON = datetime(2026, 6, 1, 12, tzinfo=UTC)
edges = st.lists(st.integers(0, 60), unique=True, max_size=8).map(sorted)
spans = edges.map(lambda each: list(zip(each[::2], each[1::2], strict=False)))


def recording(number, started_s, duration_ms):
    segment = Segment(
        start_s=0,
        duration_s=duration_ms / 1000,
        frame_s=0.04,
        size=(64, 64),
        codec="h264",
        path=f"{number}.mp4",
        fingerprint=str(number),
    )
    return Recording(segment, None if started_s is None else NOON + timedelta(seconds=started_s))


@given(
    st.lists(
        st.tuples(st.none() | st.integers(0, 900), st.integers(40, 300_000)), min_size=1, max_size=5
    )
)
def test_files_never_overlap_on_the_clock_and_each_moment_finds_its_own(files):
    recordings = [recording(number, *each) for number, each in enumerate(files)]
    segments = [segment for _, segment in placed(recordings)]
    assert len(segments) == len(files) and segments[0].start_s == 0
    assert all(a.end_s <= b.start_s for a, b in itertools.pairwise(segments))
    for each in segments:
        assert segment_at(segments, each.start_s) is segment_at(segments, each.end_s - 0.01) is each


@given(spans, spans)
def test_subtracting_leaves_exactly_the_seconds_outside_the_holes(whole, holes):
    def seconds(stretches):
        return {second for start, end in stretches for second in range(start, end)}

    left = subtract(whole, holes)
    assert seconds(left) == seconds(whole) - seconds(holes) and left == sorted(left)
    assert overlap_s(left, (0, 60)) == len(seconds(left))


@given(st.integers(0, 10**7))
def test_a_written_time_reads_back(hundredths):
    parts = clock_text(hundredths / 100, 2).split(":")[::-1]
    assert all(float(part) < 60 for part in parts[:2])
    read_s = sum(float(part) * 60**place for place, part in enumerate(parts))
    assert read_s == pytest.approx(hundredths / 100, abs=1e-6)


@given(st.lists(st.tuples(st.none() | floats(-5, 5), floats(0, 2), st.booleans()), max_size=9))
def test_a_live_clock_only_goes_forwards_whatever_the_sender_says(pictures):
    clock, access_unit, arrived_s, last_s = (
        StreamClock(),
        AccessUnit("h264", (), (), True),
        100.0,
        -1.0,
    )
    for sent_s, waited_s, reconnected in pictures:
        if reconnected:
            clock.reconnect()
        arrived_s += waited_s
        unit = clock.stamp(Packet([], sent_s, sent_s), access_unit, arrived_s, arrived_s)
        assert last_s < unit.dts_s <= unit.pts_s
        last_s = unit.dts_s
