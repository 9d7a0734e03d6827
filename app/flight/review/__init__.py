"""A flight's results with the operator's decisions applied.

Start with `review.py`, which builds the sightings in these steps:

1. `drawn.py` turns drawn boxes into tracks.
2. `anchoring.py` finds the model's track under each edit or drawn box.
3. `split_examination.py` divides the model's sightings and tracks where the operator split them.
4. `identities.py` decides which edits and drawn boxes are of one object.
5. `decisions.py` replays the edits, which gives each such object a verdict, a class and a note.
6. `grouping.py` gives each track to a sighting.
7. `sightings.py` holds the table that results, with a row for each clue (`clues.py`) as well.

`doubles.py` finds the doubtful links that are left, and `splitting.py` makes the edits that settle
them. `ranking.py` orders what is left to review. The other modules work out what is shown: a
frame's boxes, the timeline, the map and remarks.
"""
