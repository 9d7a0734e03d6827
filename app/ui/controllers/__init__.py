"""Controllers that run operations as background jobs, and report back in Qt's thread."""
