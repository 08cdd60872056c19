"""Numbers, tags and `solve`, against their peers."""
