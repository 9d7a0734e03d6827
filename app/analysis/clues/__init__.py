"""Finds what no model knows: rare colours, a picked colour, hot spots and things that move.

Each finder turns a picture into blobs (`blobs.py`). `spots.py` links the blobs of one spot on the
ground, and ranks the spots as clues. `search.py` runs the finders that were asked for.
"""
