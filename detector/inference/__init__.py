"""From pictures of any size to boxes."""
