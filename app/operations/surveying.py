"""Finishes the examination of a survey: matches its stills' boxes, and lets them vote."""

from collections import defaultdict
from collections.abc import Generator, Sequence
from dataclasses import replace

import numpy as np

from app.analysis.surveys.matching import Objects, find_doubles, match_standing
from app.analysis.surveys.movers import link_movers
from app.analysis.surveys.second_looks import Miss, SecondLooks, views_in
from app.analysis.surveys.survey import VIEW, Still, Survey
from app.analysis.surveys.voting import findable_score, voted_probability, weights_of
from app.flight.ingest.detection_sources import DetectionSource
from app.flight.store.embeddings import Look
from app.flight.store.examination import BOX, Examination, ExaminedFrame, Findings
from app.flight.store.flight import Flight
from app.flight.store.footage import Footage
from app.flight.store.pictures import crop_of
from app.geo.resolution import pixels_per_metre
from app.registration.homography import centres
from app.system.threads.pipelining import overlapped
from app.system.threads.progress import Progress
from app.tracking.observations import cut_sides
from app.tracking.tracks import LINK, TRACK
from detector.boxes import Detections
from detector.images import Picture
from detector.verification.kinds import families_of
from detector.verification.odds import log_odds
from detector.verification.verifier import Verifier

_LEAST_PROMISING = 0.1  # fainter views could not reach a threshold, however many agreed


def resolve_survey(
    flight: Flight,
    footage: Footage,
    examination: Examination,
    source: DetectionSource,
    progress: Progress,
) -> None:
    """Gives the tracks of a flight's stills their sightings and scores, in one transaction."""
    times_s = [each.start_s for each in flight.segments if each.still]
    tracks = examination.tracks() if times_s else np.zeros(0, TRACK)
    in_stills = tracks[np.isin(tracks["best_s"], times_s)]
    was_resolved = np.isin(examination.links()["first"], in_stills["id"]).any()
    if len(in_stills) and not was_resolved:
        frames = [frame for time_s in times_s for frame in examination.frames(time_s, time_s)]
        _Resolution(flight, footage, examination, source, frames, in_stills).run(progress)


class _Resolution:
    """In a still each box is a track, so each of the survey's views has a track in the same row."""

    def __init__(
        self,
        flight: Flight,
        footage: Footage,
        examination: Examination,
        source: DetectionSource,
        frames: list[ExaminedFrame],
        tracks: np.ndarray,
    ) -> None:
        self._flight, self._footage, self._examination = flight, footage, examination
        self._source, self._method = source, examination.method
        self._frames, self._tracks = frames, [tracks]
        self._next_id = 1 + max(
            int(examination.tracks()["id"].max()),
            *(int(frame.boxes["track"].max(initial=0)) for frame in frames),
        )
        self._added, self._camera_poses = Findings(), flight.camera_poses()
        calibration = self._method.calibration
        self._verifier = Verifier(self._method.classes, calibration) if calibration else None
        self._survey = self._read_survey(tracks)

    def run(self, progress: Progress) -> None:
        survey, method = self._survey, self._method
        probabilities, is_whole = survey.views["probability"], ~survey.views["cut"]
        is_double = find_doubles(survey) & bool(self._verifier)
        is_promising = ~is_double & (probabilities >= min(_LEAST_PROMISING, method.lowest_score))
        probabilities[is_double] = probabilities[is_double].clip(max=method.lowest_score)
        rounds = [is_whole & (probabilities >= method.threshold), is_whole & is_promising]
        objects = match_standing(
            survey, [*rounds, is_promising], progress.begin("Matching the stills")
        )
        misses = self._look_again(objects, progress)
        link_movers(survey, objects, misses, method.lowest_score)
        self._save(objects, misses)

    def _read_survey(self, tracks: np.ndarray) -> Survey:
        frames, examination = self._frames, self._examination
        stills = [Still(each.time_s, each.size, each.frame_pose.keyframe_id) for each in frames]
        boxes = np.concatenate([frame.boxes for frame in frames])
        boxes = np.sort(boxes[np.isin(boxes["track"], tracks["id"])], order="track")
        views = np.zeros(len(tracks), VIEW)
        views["still"] = np.searchsorted([each.time_s for each in stills], tracks["best_s"])
        views["xyxy"], views["colour"] = boxes["xyxy"], boxes["colour"]
        sizes = np.array([each.size for each in stills])[views["still"]]
        views["cut"] = cut_sides(views["xyxy"], sizes).any(axis=1)
        views["class_id"], views["probability"] = boxes["class_id"], boxes["score"]
        row_of = {track: row for row, track in enumerate(tracks["id"].tolist())}
        looks = {row_of[each.track]: each for each in examination.looks() if each.track in row_of}
        self._take_judgements(views, looks)
        views["embedding"] = -1
        views["embedding"][list(looks)] = np.arange(len(looks))
        return Survey(
            stills,
            views,
            [look.judgement.embedding for look in looks.values()],
            np.array(families_of(self._method.classes)),
            examination.keyframe_graph(),
            examination.keyframe_thumbnail,
        )

    def _take_judgements(self, views: np.ndarray, looks: dict[int, Look]) -> None:
        """Replaces the detector's classes and scores with the verified ones, in place."""
        if verifier := self._verifier:
            evidence = np.zeros(len(views))
            for row, (*_, judgement) in looks.items():
                views["class_id"][row] = verifier.classes.index(judgement.class_name)
                evidence[row] = log_odds(np.array(judgement.probability))
            views["probability"] = verifier.probabilities(
                views["class_id"], views["probability"], evidence
            )

    def _look_again(self, objects: Objects, progress: Progress) -> list[Miss]:
        find, lowest_score = self._source.find_in_mosaic, self._method.lowest_score
        sources = [
            next(row for row in views.values() if row in objects.places) for views in objects.all()
        ]
        second_looks = SecondLooks(
            self._survey,
            objects,
            self._pictures_of,
            (lambda pixels: find(pixels, lowest_score)) if find and self._verifier else None,
            self._add_boxes,
        )
        return second_looks.take(sources, progress.begin("Looking again at what was found"))

    def _pictures_of(self, stills: Sequence[int]) -> Generator[Picture]:
        """Decodes ahead, on two threads. Reading a still leaves `Footage` unchanged."""
        times_s = iter([self._frames[still].time_s for still in stills])
        return overlapped(times_s, lambda time_s: self._footage.shot_at(time_s).pixels, 2, 3)

    def _add_boxes(self, still: int, pixels: Picture, found: Detections) -> np.ndarray:
        """Gives each new box of a still a track, a crop and a judgement. Returns their views."""
        assert self._verifier
        frame, views = self._frames[still], views_in(still, pixels, found)
        ids = self._next_id + np.arange(len(found))
        self._next_id += len(found)
        boxes, tracks = np.zeros(len(found), BOX), np.zeros(len(found), TRACK)
        boxes["xyxy"], boxes["score"], boxes["class_id"] = found.xyxy, found.scores, found.class_ids
        boxes["colour"], boxes["track"] = views["colour"], ids
        tracks["id"], tracks["best_xyxy"] = ids, found.xyxy
        tracks["first_s"] = tracks["last_s"] = tracks["best_s"] = frame.time_s
        self._frames[still] = replace(frame, boxes=np.concatenate([frame.boxes, boxes]))
        self._tracks.append(tracks)

        pose = self._camera_poses.at(np.array([frame.time_s]))
        ground = self._flight.geodata.ground
        px_per_m = pixels_per_metre(pose, frame.size, ground, centres(found.xyxy))
        rows = np.flatnonzero(self._verifier.knows[found.class_ids])
        judgements = self._verifier.judge(pixels, found, rows, px_per_m[rows])
        looks = {
            row: Look(int(ids[row]), frame.time_s, judgement)
            for row, judgement in zip(rows.tolist(), judgements, strict=True)
        }
        self._take_judgements(views, looks)
        self._added.looks += looks.values()
        for track, xyxy in zip(ids.tolist(), found.xyxy, strict=True):
            self._added.crops[track] = crop_of(pixels, xyxy)
        return views

    def _save(self, objects: Objects, misses: Sequence[Miss]) -> None:
        views, method, tracks = self._survey.views, self._method, np.concatenate(self._tracks)
        tracks["sighting"], tracks["class_id"] = tracks["id"], views["class_id"]
        tracks["score"] = views["probability"]
        tracks["votes"] = tracks["clarity"] = views["probability"] * weights_of(views) + 1e-6
        misses_of = defaultdict(list)
        for miss in misses:
            misses_of[min(objects.views_of(miss.place.view).values())].append(miss)
        for each in objects.all():
            rows = sorted(each.values())
            tracks["sighting"][rows] = tracks["id"][rows[0]]
            if self._verifier and self._verifier.knows[views["class_id"][rows]].all():
                voted = voted_probability(views[rows], misses_of[rows[0]])
                best = views["probability"][rows].max()
                tracks["score"][rows] = findable_score(
                    voted, best, method.lowest_score, method.threshold
                )
        links = np.array(objects.links, LINK)
        ids = tracks["id"][[links["first"], links["second"]]]
        links["first"], links["second"] = np.sort(ids, axis=0)
        with self._flight.database.transaction():
            self._examination.save(self._added)
            self._examination.replace_boxes(self._frames)
            self._examination.save_links(links, tracks)
