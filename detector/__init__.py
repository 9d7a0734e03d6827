"""Small-object detectors for drone pictures: models, inference, training and datasets."""
