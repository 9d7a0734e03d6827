"""Packs a flight as one ZIP file for another computer, and unpacks it there."""
