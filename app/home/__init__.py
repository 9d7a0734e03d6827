"""Manages what Skytally keeps on this computer: its resources, settings, secrets and models."""
