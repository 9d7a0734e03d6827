"""The table of export formats, from which the window and the command line both take their choices.

To add a format:

1. Write a module in this folder, with a function like `tables.write_sightings`. Write the file
   through `detector.atomic`, so that a cancelled export leaves nothing behind.
2. Add a row to `ExportFormat`, which `operations/exports.py` follows.
3. Name it in whichever properties at the end of the class are true of it. Until you do, it takes
   one examined flight, with no blurring and no intervals.
4. If another format has its suffix, give it an option in `cli/flights/export.py`, like `--counts`.

This module needs only the standard library, so that `--help` is quick.
"""

import pkgutil
from collections.abc import Callable
from enum import Enum


class ExportFormat(Enum):
    """An export format. The window lists them in this order. Where two have the same suffix, the
    command line takes the first."""

    # The window's label, the last word of the suggested file name, the suffixes, and the writer.
    CLIP = "Video clip", "clip", ".mp4", "clips:write_clip"
    SNAPSHOT = (
        "Snapshot of the frame on screen",
        "snapshot",
        ".jpg .jpeg .png",
        "snapshots:write_snapshot",
    )
    PDF = "Report as a PDF", "report", ".pdf", "report.contents:write_report"
    REPORT = "Report as a web page", "report", ".html .htm", "report.contents:write_report"
    WORKBOOK = "Traffic study as a workbook", "study", ".xlsx", "study.contents:write_study"
    STUDY = "Traffic study as a PDF", "study", ".pdf .html .htm", "study.contents:write_study"
    SIGHTINGS = "Sightings, for a spreadsheet", "sightings", ".csv", "tables:write_sightings"
    COUNTS = "Line and zone counts, for a spreadsheet", "counts", ".csv", "tables:write_counts"
    UTDF = "Turning counts as UTDF, for signal timing", "turns", ".csv", "study.utdf:write_utdf"
    GPX = "GPX, for a handheld GPS or a phone", "map", ".gpx", "map_files:write_gpx"
    KML = "KML, for Google Earth", "map", ".kml", "map_files:write_kml"
    GEOJSON = "GeoJSON, for GIS tools", "map", ".geojson", "map_files:write_geojson"
    PATHS = "Paths of what moved, as GeoJSON", "paths", ".geojson", "study.paths:write_paths"
    GEOTIFF = (
        "GeoTIFF, a picture of the ground",
        "map",
        ".tif .tiff",
        "orthomosaic:write_geotiff",
    )
    MOT = "MOTChallenge rows, for tracking tools", "tracks", ".txt", "tables:write_mot_rows"
    ARCHIVE = "The whole flight, for another computer", "flight", ".zip", "archive:write_archive"

    def __init__(self, label: str, file_word: str, suffixes: str, writer_name: str) -> None:
        self.label, self.file_word, self.suffixes = label, file_word, tuple(suffixes.split())
        self._writer_name = writer_name

    @property
    def writer(self) -> Callable[..., str | None]:
        """Imports the function that writes it, which takes reviews, a request and `progress`. It
        may return a notice for the operator."""
        return pkgutil.resolve_name(f"app.export.{self._writer_name}")

    @property
    def is_picture(self) -> bool:
        return self in (ExportFormat.CLIP, ExportFormat.SNAPSHOT)

    @property
    def lists_results(self) -> bool:
        """Whether it is empty without an examination or finds of the operator's own."""
        return not self.is_picture and self is not ExportFormat.ARCHIVE

    @property
    def is_report(self) -> bool:
        return self.name in ("PDF", "REPORT", "WORKBOOK", "STUDY")

    @property
    def needs_lines_or_zones(self) -> bool:
        return self.name in ("WORKBOOK", "STUDY", "COUNTS", "UTDF")

    @property
    def needs_examination(self) -> bool:
        """Whether the operator's own finds are not enough for it."""
        return self.needs_lines_or_zones or self.name in ("PATHS", "MOT")

    @property
    def can_blur(self) -> bool:
        return self.is_picture or self.is_report

    @property
    def has_intervals(self) -> bool:
        return self.is_report or self.needs_lines_or_zones

    @property
    def is_map_file(self) -> bool:
        """Whether it puts the sightings on a map, and so can be narrowed to the confirmed ones."""
        return self.name in ("GPX", "KML", "GEOJSON")

    @property
    def spans_flights(self) -> bool:
        return self.has_intervals or self.is_map_file or self.name in ("SIGHTINGS", "PATHS")
