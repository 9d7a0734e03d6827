"""Worker threads, their hand-overs and their progress."""
