"""Receives live video. Every kind of link gives the same packets, to record and to decode."""
