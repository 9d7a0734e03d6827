"""Retrains a model from an operator's flights and datasets, in a child process."""
