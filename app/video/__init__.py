"""Video files and streams, decoded to upright RGB."""
