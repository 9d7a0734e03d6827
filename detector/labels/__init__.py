"""Datasets on disk: one module per label format, class rules and splits."""
