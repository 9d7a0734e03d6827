"""What the computer offers. Standard library only: the launcher runs this before installing."""
