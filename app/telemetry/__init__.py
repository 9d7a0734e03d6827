"""Reads what the aircraft recorded about itself, in each format."""
