"""Positions while flying: a feed's telemetry, and the map and the coordinates that it gives."""
