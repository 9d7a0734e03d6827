"""A flight's counts at lines and zones."""
