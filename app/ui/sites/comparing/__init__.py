"""The window's comparison of two flights over a site."""
