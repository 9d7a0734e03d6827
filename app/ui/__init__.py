"""Holds the window, and all of Skytally's Qt: a folder for each workspace, and shared widgets."""
