"""A flight's database and files."""
