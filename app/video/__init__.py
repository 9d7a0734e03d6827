"""Reads and writes video files, receives live streams, and decodes both to upright RGB."""
