"""Manages a flight's training labels, for the box editor and for retraining."""
