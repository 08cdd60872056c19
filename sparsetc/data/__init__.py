"""Private: from a file or a frame to X and y."""
