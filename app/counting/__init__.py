"""Lines and zones, and the rules for crossing or staying in them."""
