"""Private: threads, compilation, memory, progress and input checks, shared by every stage."""
