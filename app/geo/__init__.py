"""Where the aircraft was, and where on the ground its camera looked."""
