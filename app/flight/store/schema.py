"""Defines the tables of a flight's SQLite file. docs/formats.md says what each one holds."""

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"Skyt")

_UNDO_LOG = """(
    id INTEGER PRIMARY KEY AUTOINCREMENT, edit TEXT NOT NULL, crop BLOB, undone DEFAULT 0
)"""

FLIGHT_TABLES = {
    "facts": "(name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "segments": "(start_s REAL PRIMARY KEY, segment TEXT NOT NULL)",
    "edits": _UNDO_LOG,
    "labels": _UNDO_LOG,
    "machine_labels": "(maker, time_s REAL, labels TEXT, PRIMARY KEY (maker, time_s))",
    "telemetry": "(id INTEGER PRIMARY KEY AUTOINCREMENT, source TEXT NOT NULL, samples BLOB)",
    "telemetry_chunks": "(id INTEGER PRIMARY KEY AUTOINCREMENT, source INTEGER, samples BLOB)",
    "terrain": "(id INTEGER PRIMARY KEY AUTOINCREMENT, grid TEXT NOT NULL, heights BLOB)",
    "clues": "(id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT, score REAL, views BLOB, crop BLOB)",
    "examinations": """(
        id INTEGER PRIMARY KEY, method TEXT NOT NULL, finished DEFAULT 0, seen_live TEXT
    )""",
}

# Each row of these belongs to one examination, and is deleted with it.
EXAMINATION_TABLES = {
    "passes": "(examination, id, planner TEXT NOT NULL, PRIMARY KEY (examination, id))",
    "spans": "(examination, start_s REAL, end_s REAL, PRIMARY KEY (examination, start_s))",
    "frames": """(
        examination, time_s REAL, end_s REAL, number, width, height, place, pose BLOB, boxes BLOB,
        pass DEFAULT 1, scale REAL DEFAULT 1,
        PRIMARY KEY (examination, time_s)
    )""",
    "places": "(examination, id, time_s REAL, place TEXT, PRIMARY KEY (examination, id))",
    "sketches": "(examination, place, jpeg BLOB, PRIMARY KEY (examination, place))",
    "tracks": "(examination, id, track BLOB, PRIMARY KEY (examination, id)) WITHOUT ROWID",
    "crops": "(examination, track, jpeg BLOB, PRIMARY KEY (examination, track))",
    "embeddings": """(
        examination, track, time_s REAL, class_name TEXT, kind TEXT, probability REAL, vector BLOB,
        PRIMARY KEY (examination, track, time_s)
    )""",
    "links": """(
        examination, first, second, probability REAL, PRIMARY KEY (examination, first, second)
    ) WITHOUT ROWID""",
    "sitings": "(examination PRIMARY KEY, basis TEXT, until_s REAL, siting BLOB)",
    "traces": "(examination, name TEXT, basis TEXT, trace BLOB, PRIMARY KEY (examination, name))",
}

TABLES = FLIGHT_TABLES | EXAMINATION_TABLES
