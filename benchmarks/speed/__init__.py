"""Time, memory, error and recall against the peers, each contender in a process of its own."""
