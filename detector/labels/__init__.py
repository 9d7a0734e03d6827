"""Reads and writes labelled datasets, with a module for each format, and prepares them for use."""
