"""The verifier: a second network that takes a closer look at what a detector proposes."""
