"""One-click retraining: from flights and datasets to a model that has passed the gate."""
