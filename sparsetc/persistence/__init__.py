"""Private: models and graphs to and from their archives, with no pickle."""
