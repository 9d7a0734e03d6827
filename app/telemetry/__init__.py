"""Reads where the aircraft was and where its camera pointed. `files.py` lists the formats."""
