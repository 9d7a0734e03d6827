"""A flight's orthomosaic, and the searches that span several flights."""
