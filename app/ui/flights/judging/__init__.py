"""Judging many sightings quickly: the grid of crops, look-alikes, and every view of a spot."""
