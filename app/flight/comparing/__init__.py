"""Compares two flights over one site: what stayed, left and arrived."""
