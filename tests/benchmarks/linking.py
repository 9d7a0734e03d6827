"""Times the link stage on scripted traffic, in which every car passes under a bridge.

python -m tests.benchmarks.linking [MINUTES]
"""

import sys
import time

import numpy as np

from app.tracking.linking.linker import Linker, joined_sightings
from tests.support import linking

CARS_A_SECOND = 3


def main(minutes=120):
    rng, paths = np.random.default_rng(0), []
    for start_s in np.arange(0, 60 * float(minutes), 1 / CARS_A_SECOND):
        y, colour = 40 + 20 * (len(paths) % 32), tuple(rng.integers(30, 230, 3))
        paths.append(linking.Path(start_s, start_s + 2, (100, y), (500, y), colour, "car"))
        paths.append(linking.Path(start_s + 3.5, start_s + 5.5, (800, y), (1200, y), colour, "car"))
    linker, tracks = Linker(linking.THRESHOLD, linking.one_keyframe()), linking.tracks_of(paths)
    frames = list(linking.frames_of(paths))
    started_s = time.process_time()
    for seen, track_ids in frames:
        linker.summaries.add(seen, track_ids)
    for track_id, path in enumerate(paths, 1):
        linker.summaries.add_look(track_id, linking.embedding_of(path))
    summarised_s = time.process_time()
    links = linker.links(tracks, linking.CLASSES, (0, tracks["last_s"].max()))
    sightings = joined_sightings(tracks, links)
    print(f"{len(paths)} tracks of {len(paths) // 2} cars make {len(set(sightings))} sightings.")
    print(f"Summaries of {len(frames)} frames: {summarised_s - started_s:.1f} s of processor time")
    print(f"Links: {time.process_time() - summarised_s:.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
