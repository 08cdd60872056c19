"""Private: neighbour search, and the graphs made from it. Knows nothing of labels."""
