"""Models that learn from the labelled rows alone, and so are cheap to fit and to judge."""
