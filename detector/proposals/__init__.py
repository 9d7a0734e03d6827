"""Proposes boxes for objects of any class, from a click or from one example."""
