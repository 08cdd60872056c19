"""Private: argument parsing and printing for the `sparsetc` command."""
