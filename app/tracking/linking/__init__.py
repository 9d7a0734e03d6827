"""The link stage, which decides which tracks are of one object. See docs/linking.md."""
