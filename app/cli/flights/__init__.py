"""The commands that make, change and export flights."""
