"""Tells from two pictures of one spot whether the same object stands there."""
