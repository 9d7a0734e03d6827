"""The threads that show, count and record live video. No Qt."""
