"""Holds the widgets that any workspace may use."""
