"""Shows a flight's map, positions and telemetry."""
