"""A flight's labels, as the box editor and retraining use them."""
