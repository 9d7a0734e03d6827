"""Widgets that any workspace may use."""
