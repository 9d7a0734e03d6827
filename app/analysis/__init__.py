"""The engine that turns frames into sightings. It knows nothing of threads, files or Qt."""
