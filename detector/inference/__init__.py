"""Runs a model on pictures of any size. `loading` opens a model, and `predictor` runs it."""
