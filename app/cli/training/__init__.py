"""The commands for datasets, training, scoring and the model library."""
