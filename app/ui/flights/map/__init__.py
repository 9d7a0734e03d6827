"""A flight's map, positions and telemetry."""
