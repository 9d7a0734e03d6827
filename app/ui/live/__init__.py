"""Holds the Live workspace, where feeds are connected, watched and recorded."""
