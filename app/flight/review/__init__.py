"""A flight's results with the operator's decisions applied."""
