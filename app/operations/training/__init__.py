"""Trains and scores models on labelled datasets, for the commands and the recipes alike."""
