"""Sets up searches, and shows what they have seen."""
