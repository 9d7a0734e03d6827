"""The controls for a flight of stills, which take the place of the player's."""
