"""Brings footage, telemetry and boxes into a flight."""
