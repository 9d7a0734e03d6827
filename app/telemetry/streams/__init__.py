"""Decoders of the binary telemetry that travels with video, or beside it.

Each takes bytes as they come, with their time, and returns an array of SAMPLE records, which is
often empty. None raises on damaged input, and none keeps more than one packet's bytes.
"""
