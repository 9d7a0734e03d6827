"""Detects small objects in drone pictures, and holds the models, their training and datasets."""
