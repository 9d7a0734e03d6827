"""Renders a simulated flight with exact ground truth, for the demo, tests and benchmarks."""
