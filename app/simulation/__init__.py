"""A flight that the project draws itself, with exact truth."""
