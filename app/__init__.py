"""Skytally, the ground station."""
