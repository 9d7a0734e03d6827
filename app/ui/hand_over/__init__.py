"""Hands a spot or a find to a ground team, from Live and from Flights alike."""
