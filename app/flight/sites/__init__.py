"""Sites, which are flown again and again: their flights, lines and zones, and their stock."""
