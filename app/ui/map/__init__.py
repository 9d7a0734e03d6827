"""The map that Live, Flights and searches all show."""
