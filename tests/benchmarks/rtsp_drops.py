"""How soon a fetched feed is back after its publisher drops out of mediamtx. No detector runs.

python -m tests.benchmarks.rtsp_drops [DROPS]
"""

import itertools
import sys
import tempfile
import time
from pathlib import Path

from app.live.feeds.sources import source_from
from tests.support.flights import numbered_pictures
from tests.support.footage import write_video
from tests.support.links import Receiving
from tests.support.rtsp import RtspServer
from tests.support.waiting import wait_until


def main(drops=50):
    with tempfile.TemporaryDirectory() as scratch, RtspServer(Path(scratch)) as server:
        video = write_video(Path(scratch, "a.mp4"), numbered_pictures(50, (1280, 720)))
        feed, waits_s = Receiving(source_from(server.address()), Path(scratch, "flight")), []
        for outage_s in itertools.islice(
            itertools.cycle((0.4, 1.5, 0.9, 3.5, 2.1)), int(drops) + 1
        ):
            time.sleep(outage_s)
            feed.frames.clear()
            started_s = time.monotonic()
            server.publish(video)  # it starts with a keyframe
            wait_until(lambda: feed.numbers)
            waits_s.append(time.monotonic() - started_s)
            server.end_stream()
        feed.stop()
    print(
        f"{len(waits_s) - 1} recovered, at worst {max(waits_s[1:]):.2f} s after the first keyframe"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
