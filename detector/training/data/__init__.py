"""Turns labelled pictures into batches of augmented crops."""
