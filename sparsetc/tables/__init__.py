"""Private: files to columns, columns to X, and the tables that we write. Nothing here prints."""
