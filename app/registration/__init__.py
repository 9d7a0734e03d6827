"""Finds where each frame lies on the ground, from its pixels alone."""
