"""Holds the box editor, in which the operator corrects a flight's boxes for retraining."""
