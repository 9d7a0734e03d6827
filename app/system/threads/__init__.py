"""Provides worker threads, the hand-overs between them, and progress reporting."""
