"""Examines a survey of overlapping stills, and counts each object in it once."""
