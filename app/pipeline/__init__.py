"""Runs: their threads and lifetimes. No Qt."""
