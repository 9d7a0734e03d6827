"""Follows boxes from frame to frame, and says which tracks are of one object.

The result depends on the observations alone, so replaying stored ones restores it exactly.
"""

import math

import numpy as np

from app.registration.homography import extent, move_boxes, within
from app.registration.keyframe_graph import UNREGISTERED, FramePose, KeyframeGraph
from app.tracking import kalman
from app.tracking.association import GUESS_TRUST, Associator, Matches
from app.tracking.common_shift import common_shift
from app.tracking.likelihoods import is_clear, mean_scores
from app.tracking.observations import EXPECTED, Observation
from app.tracking.pace import Pace, last_stride_s
from app.tracking.reidentification import LANDMARK, Reidentifier
from app.tracking.tracks import LONG_BREAK_S, TRACK

_LEAST_HITS = 3  # fewer boxes are a flicker, and never a sighting, except in a still
_SLOW_S = 0.75  # each such wait between frames makes a box count as one more hit
_SCORE_MEMORY_S = 0.4
_UNSEEN_S, _NEW_UNSEEN_S = 1.2, 0.15
_UNSEEN_FRAMES, _NEW_UNSEEN_FRAMES = 3, 1
_LOST = 4.0  # sizes: a standard deviation at which a track that is missed is given up
_BREAK_S = 5.0  # a longer gap between frames ends every track
_NEWCOMER_S, _RETRY_HITS = 1.0, 8  # the ground around it may be recognised only later
_LONGEST_WAIT_S = 180.0  # at a red light
_MUCH_CLEARER = 1.8
_HINT_NOISE = 4.0  # times a detection's
_HINT_GATE = 1.2  # standard deviations


def _state_type(class_count: int) -> np.dtype:
    own = [
        ("track", TRACK),
        ("landmark", LANDMARK),
        ("class_votes", "f8", (class_count,)),
        ("colour", "f4", 3),
        ("trust", "f8"),  # the probability that its velocity is right; it is young until that is 1
        ("stood", "?"),  # when its landmark was noted
        ("hits", "i8"),
        ("misses", "i8"),
        ("box", "i8"),  # its row in the last frame, or -1
        ("placed_s", "f8"),  # when it last had a box, even a carried one
        ("looked_s", "f8"),  # when the detector last looked for it
        ("level", "f8"),  # its recent scores, with a miss as zero
        ("peak", "f8"),  # the highest that level has been
        ("weight_sum", "f8"),  # over its boxes, of which the clearer weigh more
        ("weighted_score_sum", "f8"),
        ("settled", "f8"),  # the clarity from which its movement is believed
    ]
    return np.dtype([*kalman.MOTION, *own], align=True)


def _share_of_level(waited_s: float | np.ndarray) -> np.ndarray:
    return np.minimum(1 - np.exp(-waited_s / _SCORE_MEMORY_S), 0.5)


def _carried(tracks: np.ndarray, seen: Observation, columns: np.ndarray) -> np.ndarray:
    """Returns the tracks moved to their carried boxes, which say nothing of size or class."""
    xyxy, cut = seen.found.xyxy[columns], seen.cut[columns]
    kalman.observe(tracks, xyxy, cut, seen.time_s, np.zeros(len(tracks)))
    return tracks


class Tracker:
    def __init__(self, class_count: int, lowest_score: float, graph: KeyframeGraph) -> None:
        """Tracks below `lowest_score` are followed but not reported. A frame's keyframe must be in
        `graph` before the frame comes here."""
        self._active: np.ndarray = np.zeros(0, _state_type(class_count))
        self._lowest_score = lowest_score
        self._graph = graph
        self._reidentifier = Reidentifier(graph)
        self._associator, self._pace = Associator(), Pace()
        self._ended: list[np.ndarray] = []
        self._last: Observation | None = None
        self._next_id = 1
        self._full_level = 0.0  # the `level` of a track that had scored 1 in every frame
        self._searched_s = self._waited_s = 0.0

    @property
    def pace(self) -> float:
        """How many times faster than its timestamps the scene seems to move. It is 1 or more."""
        return self._pace.factor

    def update(self, seen: Observation, hints: np.ndarray | None = None) -> np.ndarray:
        """Returns the track id of each box, or 0 for a carried one that fits none. Where frames
        are far apart, `hints` can say where optical flow has carried the centres of the last
        frame's boxes, with NaN for lost ones."""
        hits_per_box = self._hits_per_box(seen)
        step_s = self._advance(seen)
        if hints is not None and len(self._active):
            self._take_hints(hints)
        matches = self._associator.match(self._active, seen)
        self._take_guesses(matches, seen)
        rows, columns = matches.rows, matches.columns
        is_new = ~seen.carried
        is_new[columns] = False
        new = np.flatnonzero(is_new)
        rows = np.concatenate([rows, len(self._active) + np.arange(len(new))])
        columns = np.concatenate([columns, new])
        if len(new):
            self._active = np.concatenate([self._active, self._new_tracks(seen, new)])
        active = self._active
        ids = np.zeros(len(seen.found), np.int64)
        ids[columns] = active["track"]["id"][rows]

        self._weigh_evidence(seen, rows, columns, step_s)
        active["box"] = -1
        active["box"][rows], active["placed_s"][rows] = columns, seen.time_s
        carried = seen.carried[columns]
        if carried.any():
            active.put(rows[carried], _carried(active.take(rows[carried]), seen, columns[carried]))
        rows, columns = rows[~carried], columns[~carried]
        active.put(rows, self._extended(active.take(rows), seen, columns, hits_per_box))
        self._learn_motion(seen.time_s)
        self._link(seen)
        self._last = seen
        return ids

    def widen(self, class_count: int) -> None:
        """Makes room for another model's classes, and lets it soon outvote the last model."""
        old, self._active = self._active, np.zeros(len(self._active), _state_type(class_count))
        for name in old.dtype.names or ():
            old_extent = tuple(slice(length) for length in old[name].shape)
            self._active[name][old_extent] = old[name]
        votes = self._active["class_votes"]
        votes /= votes.max(axis=1, keepdims=True, initial=1)

    def take_tracks(self) -> np.ndarray:
        """Returns the TRACK records that may have changed since the last call."""
        parts, self._ended = [*self._ended, self.tracks_in_view()], []
        return np.concatenate(parts)

    def expected(self, time_s: float, frame_pose: FramePose) -> np.ndarray:
        """Returns an EXPECTED record for each track, in a frame that is yet to come here."""
        states = self._active.copy()
        if self._last:
            camera = self._camera_motion(self._last, frame_pose)
            kalman.predict(states, camera, time_s - self._last.time_s)
        result = np.zeros(len(states), EXPECTED)
        for name in ("id", "class_id", "first_s", "last_s"):
            result[name] = states["track"][name]
        for name in ("velocity", "box", "misses", "looked_s"):
            result[name] = states[name]
        result["xyxy"], result["spread_px"] = kalman.boxes(states), states["variance"][:, 0] ** 0.5
        result["mean_score"] = mean_scores(states)
        result["sure"] = states["hits"] >= _LEAST_HITS
        result["standing"] = kalman.is_standing(states, time_s)
        return result

    def _camera_motion(self, last: Observation, frame_pose: FramePose) -> np.ndarray | None:
        is_registered = frame_pose.keyframe_id != UNREGISTERED
        return self._graph.between(last.frame_pose, frame_pose) if is_registered else None

    def tracks_in_view(self) -> np.ndarray:
        return self._active["track"][self._active["track"]["clarity"] > 0]

    def _hits_per_box(self, seen: Observation) -> int:
        """A slow detector may get only one look at an object, so each look counts for more."""
        if not seen.searched:
            return 1
        waited_s = seen.time_s - self._searched_s if self._last else 0
        usual_s, self._waited_s = min(waited_s, self._waited_s), waited_s
        self._searched_s = seen.time_s
        return _LEAST_HITS if seen.still else int(np.clip(1 + usual_s / _SLOW_S, 1, _LEAST_HITS))

    def _weigh_evidence(
        self, seen: Observation, rows: np.ndarray, columns: np.ndarray, step_s: float
    ) -> None:
        """Updates the level of each track that was looked for. A look stands for the time since
        the one before it."""
        active, scores = self._active, np.zeros(len(self._active))
        scores[rows] = seen.found.scores[columns]
        looked = np.ones(len(active), bool)
        looked[rows] = ~seen.carried[columns]
        if seen.searched:
            step_s = max(step_s, self._waited_s)
        self._full_level += (1 - self._full_level) * _share_of_level(step_s * self.pace)
        waited_s = np.where(active["hits"] > 0, seen.time_s - active["looked_s"], step_s)
        share = _share_of_level(waited_s * self.pace)
        active["level"] += looked * share * (scores - active["level"])
        active["looked_s"][looked] = seen.time_s
        active["misses"] += looked

    def _advance(self, seen: Observation) -> float:
        """Predicts the tracks to this frame and ends the lost ones. Returns the time step."""
        last, active = self._last, self._active
        if (
            not last
            or last.still
            or seen.still
            or last.size != seen.size
            or not 0 < seen.time_s - last.time_s <= _BREAK_S
        ):
            self._end(np.ones(len(active), bool))
            if last and seen.time_s - last.time_s > LONG_BREAK_S:
                self._reidentifier.forget_waiting()
            self._full_level, self._associator = 0.0, Associator()
            return math.inf if seen.still else 1 / 30
        step_s = seen.time_s - last.time_s
        camera = self._camera_motion(last, seen.frame_pose)
        kalman.predict(active, camera, step_s)
        self._associator.move(camera)
        self._allow_for_jolt(seen, step_s)
        sure = active["hits"] >= _LEAST_HITS
        unseen_s = seen.time_s - active["track"]["last_s"]
        overdue = unseen_s > np.where(sure, _UNSEEN_S, _NEW_UNSEEN_S / self.pace)
        overdue |= active["variance"][:, 0] > (_LOST * extent(active["sides"])) ** 2
        overdue &= active["box"] < 0
        overdue &= active["misses"] > np.where(sure, _UNSEEN_FRAMES, _NEW_UNSEEN_FRAMES)
        # A standing object that has left the picture is better found again by its landmark.
        gone = ~within(active["centre"], seen.size, -active["sides"] / 2) & sure & active["stood"]
        self._end(overdue | gone | ~np.isfinite(active["velocity"]).all(axis=1))
        return step_s

    def _allow_for_jolt(self, seen: Observation, step_s: float) -> None:
        active = self._active
        knows_speed = active["trust"] > 0
        votes = knows_speed & is_clear(active) & (active["box"] >= 0)
        votes &= within(active["centre"], seen.size, active["sides"] / 2)
        shift = common_shift(active.compress(votes), seen, step_s * self.pace)
        if shift is not None:
            active["centre"][knows_speed] += shift
            active["velocity"][knows_speed] += shift / step_s
            self._associator.accelerate(shift / step_s)

    def _take_hints(self, hints: np.ndarray) -> None:
        """Corrects predictions by optical flow. Flow lags a fast, plain car, or sticks to what it
        passes, so a track that knows its speed takes only a hint that agrees with it."""
        rows = np.flatnonzero(self._active["box"] >= 0)
        active = self._active[rows]
        away = np.linalg.norm(hints[active["box"]] - active["centre"], axis=1)
        reach = _HINT_GATE * np.sqrt(active["variance"][:, 0] + kalman.noise(active["sides"]))
        seen_twice = active["track"]["last_s"] > active["track"]["first_s"]
        knows_speed = seen_twice & (active["hits"] >= _LEAST_HITS)
        rows = rows[away < np.where(knows_speed, reach, np.inf)]
        hinted = self._active[rows]
        shift = hints[hinted["box"]] - hinted["centre"]
        kalman.correct(hinted, shift, _HINT_NOISE * kalman.noise(hinted["sides"]))
        hinted["trust"] = np.maximum(hinted["trust"], GUESS_TRUST)
        self._active[rows] = hinted

    def _take_guesses(self, matches: Matches, seen: Observation) -> None:
        """Starts a track's velocity afresh where it did not lead to the box that the track got."""
        self._active["trust"][matches.rows] = matches.trust
        is_flicker = self._active["hits"][matches.rows] < _LEAST_HITS
        is_evidence = ~seen.carried[matches.columns]
        self._active["hits"][matches.rows] += matches.extra_hits * (is_flicker & is_evidence)
        if not matches.is_guess.any():
            return
        rows, columns = matches.rows[matches.is_guess], matches.columns[matches.is_guess]
        guessed = self._active.take(rows)
        kalman.restart(guessed, seen.found.xyxy[columns], seen.time_s - guessed["placed_s"])
        self._active.put(rows, guessed)

    def _learn_motion(self, time_s: float) -> None:
        active = self._active
        followed = (active["box"] >= 0) & (active["trust"] == 1)
        self._pace.learn(active, followed, time_s)
        active["pace"] = self.pace
        moved = followed & (active["moved_s"] == time_s)
        self._associator.note_flow(active["centre"][moved], active["velocity"][moved])

    def _new_tracks(self, seen: Observation, columns: np.ndarray) -> np.ndarray:
        new = np.zeros(len(columns), self._active.dtype)
        kalman.start(new, seen.found.xyxy[columns], self.pace)
        new["track"]["id"] = new["track"]["sighting"] = self._next_id + np.arange(len(new))
        new["track"]["first_s"] = new["track"]["last_s"] = new["placed_s"] = seen.time_s
        new["colour"] = seen.colours[columns]
        new["cut"] = seen.cut[columns]
        self._next_id += len(new)
        return new

    def _extended(
        self, hit: np.ndarray, seen: Observation, columns: np.ndarray, hits_per_box: int
    ) -> np.ndarray:
        """Returns the matched tracks, each updated with its box in `columns`."""
        found, cut, track = seen.found[columns], seen.cut[columns], hit["track"]
        kalman.observe(hit, found.xyxy, cut, seen.time_s, seen.time_s - track["last_s"])
        whole = ~cut.any(axis=1)
        hit["hits"] += hits_per_box
        hit["misses"], track["last_s"] = 0, seen.time_s
        hit["colour"] += 0.3 * (seen.colours[columns] - hit["colour"])
        clarity = seen.merits[columns]
        hit["class_votes"][np.arange(len(hit)), found.class_ids] += clarity + 1e-6
        track["class_id"], track["votes"] = hit["class_votes"].argmax(1), hit["class_votes"].max(1)

        # Faint or partial boxes wander, so what a track did before it was seen well is forgiven.
        clearer = clarity > _MUCH_CLEARER * hit["settled"]
        hit["settled"][clearer], hit["moved_s"][clearer] = clarity[clearer], -np.inf
        hit["rest"][clearer] = hit["centre"][clearer]

        sure = hit["hits"] >= _LEAST_HITS
        # It must be convincing for half a second or so, and over its better views as a whole.
        # Otherwise a bush that is watched for long enough would have its lucky moment.
        hit["peak"] = np.maximum(hit["peak"], sure * hit["level"] / self._full_level)
        weights = (clarity + 1e-6) ** 2
        hit["weight_sum"] += weights
        hit["weighted_score_sum"] += weights * found.scores
        track["score"] = np.minimum(hit["peak"], mean_scores(hit))
        clarity = seen.clarities[columns]
        best = sure & (track["score"] >= self._lowest_score) & (clarity > track["clarity"])
        track["clarity"][best], track["best_s"][best] = clarity[best], seen.time_s
        track["best_xyxy"][best] = found.xyxy[best]

        landmark = hit["landmark"]
        landmark["whole"] &= hit["moved_s"] < seen.time_s
        renewed = whole | ~landmark["whole"]
        landmark["xyxy"][renewed] = move_boxes(seen.frame_pose.pose, kalman.boxes(hit)[renewed])
        landmark["keyframe"][renewed] = seen.frame_pose.keyframe_id
        landmark["whole"][renewed] = whole[renewed]
        hit["stood"][renewed] = kalman.has_stayed(hit, seen.time_s)[renewed]
        landmark["colour"][renewed] = hit["colour"][renewed]
        landmark["class_id"], landmark["last_s"] = track["class_id"], seen.time_s
        return hit

    def _link(self, seen: Observation) -> None:
        """Links new tracks to the sightings that stood there before. Only what has stood since it
        came into view qualifies: a car that drives up to a stop line is not the last to wait."""
        active, track = self._active, self._active["track"]
        has_box, is_reported = active["box"] >= 0, track["clarity"] > 0
        is_unlinked = track["sighting"] == track["id"]
        is_new = seen.time_s - track["first_s"] < _NEWCOMER_S
        is_due = is_new | (active["hits"] % _RETRY_HITS == 0)
        never_moved = np.isinf(active["moved_s"]) & kalman.is_standing(active, seen.time_s)
        rows = np.flatnonzero(has_box & is_reported & is_unlinked & is_due & never_moved)
        if len(rows) and seen.frame_pose.keyframe_id != UNREGISTERED:
            present = active["landmark"].copy()
            present["xyxy"], present["sighting"] = kalman.boxes(active), track["sighting"]
            standing = present[rows]
            in_view = present[~is_unlinked & (active["level"] > self._lowest_score)]
            first_s = track["first_s"][rows]
            known, landmarks = self._reidentifier.recognise(seen, standing, first_s, in_view)
            track["sighting"][rows[known]] = landmarks["sighting"]
            better = landmarks["whole"] & ~standing["whole"][known]
            active["landmark"][rows[known][better]] = landmarks[better]

    def _end(self, over: np.ndarray) -> None:
        if not over.any():
            return
        ended = self._active.compress(over & (self._active["track"]["clarity"] > 0))
        self._active = self._active.compress(~over)
        self._ended.append(ended["track"])
        for name in ("sighting", "score"):
            ended["landmark"][name] = ended["track"][name]
        stood_s = ended["track"]["last_s"] - last_stride_s(ended)
        ended["landmark"]["is_waiting"] = stood_s * self.pace < _LONGEST_WAIT_S
        self._reidentifier.update(
            ended["landmark"], ended["stood"] & (ended["landmark"]["keyframe"] != UNREGISTERED)
        )
