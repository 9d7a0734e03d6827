"""Computes the ground positions of a flight's tracks."""
