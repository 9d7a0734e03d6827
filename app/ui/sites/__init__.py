"""The page of sites, and what a flight's pages show of its site."""
