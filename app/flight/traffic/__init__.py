"""A traffic study of one or several flights: its periods on the clock, figures and audit."""
