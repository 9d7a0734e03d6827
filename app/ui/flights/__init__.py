"""Holds the Flights workspace, where stored flights are listed, reviewed, labelled and exported."""
