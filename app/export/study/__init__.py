"""A traffic study's files. They only show the figures of `app.flight.traffic`."""
